/* Producers' own Avro schemas, resolved by name. Single quotes in these texts stand for double ones. */
#include "any_property.h"
#include "base/limits.h"
#include "codec/avro_tokenizer.h"
#include "codec/row.h"
#include "codec/value.h"
#include "config/config.h"
#include "hex.h"
#include "posting/dialect.h"
#include "posting/posting.h"
#include "scratch.h"

#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define DECIMAL(digits, scale)                                                                               \
    "{'type':'bytes','logicalType':'decimal','precision':" #digits ",'scale':" #scale "}"
#define TONE(symbols) FIELD("tone", "{'type':'enum','name':'Tone','symbols':[" symbols "]}")
#define K FIELD("k", "'int'")
#define CALM_LOUD TONE("'CALM','LOUD'")
#define EXTRA FIELD("extra", "'string'")
#define CHANGES(row)                                                                                         \
    FIELD(                                                                                                   \
        "changes",                                                                                           \
        RECORD("Changes",                                                                                    \
               FIELD("_2_item", "{'type':'array','items':" RECORD(                                           \
                                    "Change", FIELD("before", "['null'," RECORD("Row", row) "]") "," FIELD(  \
                                                  "after", "['null','Row']")) "}")))
#define POSTING(row)                                                                                         \
    RECORD("P",                                                                                              \
           FIELD("document", "'string'") "," FIELD(                                                          \
               "posted_at", "['null',{'type':'long','logicalType':"                                          \
                            "'timestamp-micros'}]") "," FIELD("id", "['null','string']") "," CHANGES(row))
#define ID_1 "00 00000001 "

static const char structure[] = RECORD(
    "Item",
    FIELD("k",
          "'long'") "," CALM_LOUD ","
                    "{'name':'cost','type':['null'," DECIMAL(
                        9, 2) "],'default':null},"
                              "{'name':'note','type':['string','null'],'default':'-','aliases':['remark']}");

/* It has one schema, under every id. */
typedef struct {
    Registry registry;
    const char *schema; /* NULL while it is away */
    int calls;
} FakeRegistry;

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static char **fetch(Registry *registry, G_GNUC_UNUSED const SchemaId *id, Error **error)
{
    FakeRegistry *fake = (FakeRegistry *)registry;
    fake->calls++;
    if (fake->schema == NULL) {
        error_raise(error, ERROR_UNAVAILABLE, "registry_away", "away");
        return NULL;
    }
    return g_memdup2((char *[]){quoted(fake->schema), NULL}, 2 * sizeof(char *));
}

typedef struct {
    Config *config;
    Application *application;
    FakeRegistry fake;
    PostingReader *reader;
} Bench;

static void bench_open(Bench *bench, void **state, const char *settings, const char *datasource,
                       const char *writer)
{
    g_autofree char *schema = quoted(structure);
    g_free(scratch_write(state, "item.avsc", schema));
    g_autofree char *yaml = g_strdup_printf(
        "{name: n, kafka: {bootstrap.servers: b}, applications: {a: {topic: t, %s datasources: "
        "{2_item: {%s schema: item.avsc, key: k}}}}}",
        settings, datasource);
    g_autofree char *path = scratch_write(state, "deltaq.yaml", yaml);
    g_autoptr(Error) error = NULL;
    *bench = (Bench){config_load(path, any_property, &error), .fake = {{.fetch = fetch}, writer, 0}};
    assert_no_error(error);
    bench->application = bench->config->applications->pdata[0];
    bench->application->registry = &bench->fake.registry;
    bench->reader = posting_reader_new(bench->application, ENCODING_AVRO_CONFLUENT);
}

static void bench_close(Bench *bench)
{
    posting_reader_free(bench->reader);
    config_free(bench->config);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_close)

/* The one row's values; for a tombstone its document; or the reason. */
static char *outcome(Bench *bench, Message message)
{
    Posting posting;
    g_autoptr(Error) error = NULL;
    if (!posting_read(bench->reader, &message, &posting, &error))
        return g_strdup(error->message);
    if (posting.group_count == 0)
        return g_strndup((const char *)posting.document.data, posting.document.size);
    const Structure *item = datasource_at(bench->application, 0)->structure;
    Cursor cursor = cursor_of(posting.groups[0].bytes);
    Slice values[4];
    assert_true(row_split(item, &cursor, values, NULL));
    Buffer out = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        row_value_put_text(item, i, values[i], &out);
        buffer_append_byte(&out, i + 1 < G_N_ELEMENTS(values) ? ',' : 0);
    }
    return (char *)out.data;
}

static void assert_value(Bench *bench, const char *hex, const char *expected)
{
    g_auto(Buffer) value = {0};
    put_hex(&value, hex);
    g_autofree char *found =
        outcome(bench, (Message){.key = slice_of_text("d"), .value = buffer_slice(&value)});
    if (!g_str_has_suffix(found, expected))
        fail_msg("%s gives \"%s\", not \"%s\"", hex, found, expected);
}

static bool is_read_in_place(const Bench *bench)
{
    g_autofree char *text = quoted(bench->fake.schema);
    g_autoptr(WriterSchema) schema = writer_schema_new((const char *[]){text, NULL}, NULL);
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    Dialect *dialect = dialect_of_writer(bench->application, writer_schema_plan(schema), versions);
    bool in_place = dialect->sections != NULL;
    dialect_free(dialect);
    return in_place;
}

#define WRITER(row)                                                                                          \
    {                                                                                                        \
        POSTING(row), RECORD("Whole", row)                                                                   \
    }

static const struct {
    const char *schemas[2]; /* by InputKind */
    const char *row;
    const char *expected;
    int64_t unknown;
    bool in_place;
} cases[] = {
    {WRITER(EXTRA "," K "," CALM_LOUD), "0278 0e 02", "7,LOUD,,-", 1, true},
    {WRITER(K "," EXTRA "," CALM_LOUD), "0e 0278 02", "7,LOUD,,-", 1, true},
    {WRITER(CALM_LOUD "," K "," EXTRA), "02 0e 0278", "7,LOUD,,-", 1, true},
    {WRITER(K "," CALM_LOUD "," FIELD("extra", "{'type':'map','values':'int'}")), "0e 02 00", "7,LOUD,,-", 1,
     false},
    {WRITER(K "," TONE("'LOUD','CALM'")), "0e 00", "7,LOUD,,-", 0, true},
    {WRITER(K "," TONE("'ODD','LOUD'")), "0e 02", "7,LOUD,,-", 0, false},
    {WRITER(K "," TONE("'ODD','LOUD'")), "0e 00", "tone: \"ODD\" is not a symbol of the enum", 0, false},
    {WRITER(K "," CALM_LOUD "," FIELD("note", "['null','string']")), "0e 00 00", "7,CALM,,", 0, true},
    {WRITER(K "," CALM_LOUD "," FIELD("remark", "'string'")), "0e 00 0278", "7,CALM,,x", 0, true},
    {WRITER(K "," CALM_LOUD "," FIELD("cost", DECIMAL(4, 0))), "0e 00 02ff", "7,CALM,-1.00,-", 0, true},
    {WRITER(K "," CALM_LOUD "," FIELD("cost", DECIMAL(64, 4))), "0e 00 0612d644", "7,CALM,123.45,-", 0,
     false},
    {WRITER(K "," CALM_LOUD "," FIELD("cost", DECIMAL(9, 4))), "0e 00 0612d687",
     "cost: 123.4567 has more than 2 decimal places", 0, false},
    {WRITER(FIELD("k", "'long'") "," CALM_LOUD), "8280808080808020 00", "9007199254740993,CALM,,-", 0, true},
    {WRITER(FIELD("k", "['null','long']") "," CALM_LOUD), "00 00",
     "k: is null, but the field is not nullable", 0, false},
    {WRITER(CALM_LOUD), "00", "k: is missing, and the field has no default", 0, false},
    {WRITER(K "," CALM_LOUD), "0e 00 00", "1 byte is left over after the posting", 0, true},
    {WRITER(K "," CALM_LOUD "," FIELD("note", "'string'")), "0e 00 01", "note: the length -1 is negative", 0,
     true},
    {WRITER(K "," CALM_LOUD "," FIELD("note", "'string'")), "0e 00 feffffff0f",
     "note: the length 2147483647 goes past the end of the data", 0, true},
    {WRITER(K "," CALM_LOUD "," FIELD("note", "'string'")), "0e 00 04c328",
     "note: the text is not valid UTF-8", 0, true},
};

static void changes_and_documents_are_resolved_alike(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (InputKind input = INPUT_CHANGES; input <= INPUT_DOCUMENTS; input++) {
            bool whole = input == INPUT_DOCUMENTS;
            g_auto(Bench) bench;
            bench_open(&bench, state, whole ? "input: documents," : "", "", cases[i].schemas[input]);
            g_autofree char *hex =
                g_strconcat(ID_1, whole ? "" : "0264 00 00 02 00 02 ", cases[i].row, whole ? "" : "00", NULL);
            assert_value(&bench, hex, cases[i].expected);
            const char *first = NULL;
            assert_int_equal(posting_reader_take_unknown(bench.reader, &first), cases[i].unknown);
            assert_true(whole || is_read_in_place(&bench) == cases[i].in_place);
        }
    }
}

#define SIZES(symbols, rest) "{'type':'enum','name':'Size','symbols':[" symbols "]" rest "}"

static void strings_bytes_and_symbols_are_resolved_as_avro_says(G_GNUC_UNUSED void **state)
{
    /* The writer's type and value; the reader's type; its value, or the reason. */
    static const char *const values[][4] = {
        {"'bytes'", "04 c3a9", "['null','string']", "02 04 c3a9"},
        {"'bytes'", "02 e9", "'string'", "the bytes are not valid UTF-8, so they are no string"},
        {"'bytes'", "02 e9", "'bytes'", "02 e9"},
        {"'bytes'", "02 31", DECIMAL(9, 2), "expected decimal, found bytes with no logical type"},
        {"'string'", "06 e282ac", "['bytes','null']", "00 06 e282ac"},
        {SIZES("'HUGE','BIG'", ""), "00", SIZES("'BIG','TINY','ODD'", ",'default':'ODD'"), "04"},
        {SIZES("'HUGE','BIG'", ""), "02", SIZES("'BIG','TINY','ODD'", ",'default':'ODD'"), "00"},
        {"'string'", "02 78", SIZES("'ODD'", ",'default':'ODD'"), "\"x\" is not a symbol of the enum"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autofree char *writer = quoted(values[i][0]);
        g_autofree char *reader = g_strdup_printf(RECORD("R", FIELD("f", "%s")), values[i][2]);
        g_autoptr(WriterSchema) written = writer_schema_new((const char *[]){writer, NULL}, NULL);
        g_autoptr(Structure) row = structure_parse(slice_of_text(g_strdelimit(reader, "'", '"')), NULL);
        g_auto(Buffer) data = {0}, found = {0}, expected = {0};
        g_auto(AvroTokenizer) tokenizer = {0};
        g_autoptr(Error) error = NULL;
        put_hex(&data, values[i][1]);
        const Token *token =
            avro_tokenize(&tokenizer, writer_schema_plan(written), buffer_slice(&data), NULL);
        if (!value_from_token(structure_fields(row), token, false, &found, &error)) {
            assert_string_equal(error->message, values[i][3]);
            continue;
        }
        put_hex(&expected, values[i][3]);
        assert_true(slice_equal(buffer_slice(&found), buffer_slice(&expected)));
    }
}

static void changes_may_come_in_any_envelope(void **state)
{
    g_auto(Bench) bench;
    bench_open(&bench, state, "", "round: cost,",
               RECORD("P", CHANGES(K "," CALM_LOUD "," FIELD("cost", DECIMAL(9, 4)))));
    assert_value(&bench, ID_1 "02 00 02 0e 00 0612d687 00", "7,CALM,123.46,-");
    g_auto(Bench) strict;
    bench_open(&strict, state, "unknown_fields: reject,", "", POSTING(EXTRA "," K "," CALM_LOUD));
    assert_value(&strict, ID_1 "0264 00 00 02 00 02 0278 0e 02 00", "extra: is an unknown field");
    g_auto(Bench) scalar;
    bench_open(&scalar, state, "", "", "'long'");
    assert_value(&scalar, ID_1 "02", "expected a record, found 1");
}

static void the_last_header_comes_before_the_prefix(void **state)
{
    g_auto(Bench) bench;
    bench_open(&bench, state, "input: documents,", "", RECORD("Whole", K "," CALM_LOUD));
    assert_value(&bench, "7b7d", "unknown framing: Confluent's schema id starts with 00 or 01, not 7b");
    assert_value(&bench, "", "unknown framing: 0 bytes are too few for Confluent's schema id");
    assert_value(&bench, "01 0000000000", "unknown framing: 6 bytes are too few for Confluent's schema id");
    assert_value(&bench, "01 0f8fad5bd9cb469fa16570867728950e 0e 00", "7,CALM,,-");
    MessageHeader headers[] = {{VALUE_SCHEMA_HEADER, slice_of_text("text")},
                               {VALUE_SCHEMA_HEADER, slice_of("\0\0\0\0\1", 5)},
                               {VALUE_SCHEMA_HEADER, {0}}};
    const char *expected[] = {"the header __value_schema_id: unknown framing", "7,LOUD", "not 0e"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        g_autofree char *found = outcome(&bench, (Message){.key = slice_of_text("d"),
                                                           .value = slice_of_text("\x0e\x02"),
                                                           .headers = headers,
                                                           .header_count = i + 1});
        assert_contains(found, expected[i]);
    }
}

static void a_tombstone_names_its_document_by_any_key(void **state)
{
    static const char *const keys[][4] = {
        {"", "'long'", "3432", "42"},
        {"", "'long'", ID_1 "54", "42"},
        {"", RECORD("Key", FIELD("any", "['null','string']")), ID_1 "02 043432", "42"},
        {"document: k,", RECORD("Key", EXTRA "," K), ID_1 "0278 54", "42"},
        {"", RECORD("Key", EXTRA "," K), ID_1 "0278 54",
         "the message's key has several fields, and `document` names none of them"},
        {"", "'string'", ID_1 "00", "the message's key is empty"},
        {"", NULL, ID_1 "54", "the message's key: away"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_auto(Bench) bench;
        g_autofree char *settings = g_strconcat("input: documents, ", keys[i][0], NULL);
        bench_open(&bench, state, settings, "", keys[i][1]);
        g_auto(Buffer) key = {0};
        put_hex(&key, keys[i][2]);
        g_autofree char *found = outcome(&bench, (Message){.key = buffer_slice(&key)});
        assert_string_equal(found, keys[i][3]);
    }
}

static void a_failure_counts_for_a_round_and_a_schema_until_the_cache_is_full(void **state)
{
    g_auto(Bench) bench;
    bench_open(&bench, state, "input: documents,", "", NULL);
    assert_value(&bench, ID_1 "0e 00", "away");
    bench.fake.schema = RECORD("Whole", K "," CALM_LOUD);
    assert_value(&bench, ID_1 "0e 00", "away");
    for (int round = 0; round < 2; round++) {
        registry_next_round(&bench.fake.registry);
        assert_value(&bench, ID_1 "0e 00", "7,CALM,,-");
    }
    assert_int_equal(bench.fake.calls, 2);
    int others = SCHEMA_CACHE_BYTES_MAX / KIB;
    for (int id = 2; id < 2 + others; id++) {
        g_autofree char *hex = g_strdup_printf("00 %08x 0e 02", id);
        assert_value(&bench, hex, "7,LOUD,,-");
    }
    assert_value(&bench, ID_1 "0e 00", "7,CALM,,-");
    assert_int_equal(bench.fake.calls, 2 + others + 1);
}

static void the_schema_of_documents_has_all_that_the_mapping_looks_for(void **state)
{
    g_auto(Bench) bench;
    bench_open(&bench, state, "input: documents, version: /meta/seq,",
               "rows: /body/lines, fields: {tone: /tones/0, cost: {multiply: [price, 2]}},", NULL);
    g_autofree char *schema = posting_schema_text(bench.application);
    bench.fake.schema = schema;
    /* body.lines[0].{note, price}, k, tones, meta.seq */
    assert_value(&bench, ID_1 "02 02 0278 08 06312e35 00  0e  02 084c4f5544 00  04 02", "7,LOUD,3.00,x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(changes_and_documents_are_resolved_alike),
        cmocka_unit_test(strings_bytes_and_symbols_are_resolved_as_avro_says),
        scratch_test(changes_may_come_in_any_envelope),
        scratch_test(the_last_header_comes_before_the_prefix),
        scratch_test(a_tombstone_names_its_document_by_any_key),
        scratch_test(a_failure_counts_for_a_round_and_a_schema_until_the_cache_is_full),
        scratch_test(the_schema_of_documents_has_all_that_the_mapping_looks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
