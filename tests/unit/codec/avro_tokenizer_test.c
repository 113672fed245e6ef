/* Single quotes in these texts stand for double ones. */
#include "unit.h"

#include "base/limits.h"
#include "codec/avro_tokenizer.h"
#include "codec/binary.h"
#include "codec/schema.h"
#include "hex.h"

#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define DECIMAL(scale) "{'type':'bytes','logicalType':'decimal','precision':64,'scale':" #scale "}"
#define ARRAY(items) "{'type':'array','items':" items "}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define COLOUR "{'type':'enum','name':'Colour','symbols':['RED','BLUE']}"
#define LIST RECORD("List", FIELD("next", "['null','List']"))
#define NESTED                                                                                               \
    RECORD("a.Order",                                                                                        \
           FIELD("first", COLOUR) "," FIELD(                                                                 \
               "lines",                                                                                      \
               ARRAY(RECORD("b.Line", FIELD("colour", "'a.Colour'") "," FIELD(                               \
                                          "tags", "{'type':'map','values':['null','long','string']}")))))
#define NESTED_DATA "02 04 00 04 026b 0206 026e 0402 78 00 02 00 00"

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static WriterSchema *compile(const char *text, Error **error)
{
    g_autofree char *json = quoted(text);
    return writer_schema_new((const char *[]){json, NULL}, error);
}

/* The value as JSON, or the reason. */
static char *outcome(const char *text, Slice data)
{
    g_autoptr(Error) error = NULL;
    g_autoptr(WriterSchema) schema = compile(text, &error);
    g_auto(AvroTokenizer) tokenizer = {0};
    const Token *token = schema ? avro_tokenize(&tokenizer, writer_schema_plan(schema), data, &error) : NULL;
    if (token == NULL)
        return g_strdup(error->message);
    Buffer json = {0};
    token_put_json(token, &json);
    buffer_append_byte(&json, 0);
    return (char *)json.data;
}

static void assert_cases(const char *const (*cases)[3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_auto(Buffer) data = {0};
        put_hex(&data, cases[i][1]);
        g_autofree char *found = outcome(cases[i][0], buffer_slice(&data));
        assert_string_equal(g_strdelimit(found, "\"", '\''), cases[i][2]);
    }
}

static void values_are_given_as_json_has_them(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"'null'", "", "null"},
        {"'boolean'", "01", "true"},
        {"'long'", "8280808080808020", "9007199254740993"},
        {"'float'", "cdcccc3d", "0.1"},
        {"'double'", "000000000000f87f", "'NaN'"},
        {"'string'", "00", "''"},
        {"'bytes'", "04 41ff", "'Aÿ'"},
        {"{'type':'fixed','name':'F','size':2}", "4142", "'AB'"},
        {DECIMAL(0), "02 ff", "-1"},
        {DECIMAL(4), "06 12d687", "123.4567"},
        {DECIMAL(2), "10112210f47de98115", "12345678901234567.89"},
        {DECIMAL(-2), "02 85", "-123e2"},
        {DECIMAL(40), "240b7abc627050305adf14a3d9e40000000007",
         "1000000000000000000000000000000000000000007e-40"},
        {DECIMAL(0), "24ff0000000000000000000000000000000000", "-87112285931760246646623899502532662132736"},
        {"{'type':'fixed','name':'F','size':2,'logicalType':'decimal','precision':4,'scale':1}", "ff85",
         "-12.3"},
        {LOGICAL("int", "date"), "01", "'1969-12-31'"},
        {LOGICAL("int", "time-millis"), "d00f", "'00:00:01'"},
        {LOGICAL("long", "time-micros"), "01", "-1"},
        {LOGICAL("long", "timestamp-micros"), "af9bbebda3969218", "'1754-08-30T22:43:41.129Z'"},
        {LOGICAL("long", "local-timestamp-nanos"), "02", "'1970-01-01T00:00:00.000000001'"},
        {LOGICAL("long", "of-the-future"), "02", "1"},
        {LOGICAL("string", "uuid"), "02 78", "'x'"},
        {"{'type':'fixed','name':'F','size':16,'logicalType':'uuid'}", "0f8fad5bd9cb469fa16570867728950e",
         "'0f8fad5b-d9cb-469f-a165-70867728950e'"},
        {"{'type':'fixed','name':'F','size':12,'logicalType':'duration'}", "01000000 02000000 b80b0000",
         "'P1M2DT3.000S'"},
        {ARRAY("'int'"), "03 04 0204 02 06 00", "[1,2,3]"},
        {NESTED, NESTED_DATA,
         "{'first':'BLUE','lines':[{'colour':'RED','tags':{'k':3,'n':'x'}},{'colour':'BLUE','tags':{}}]}"},
        {LIST, "02 02 00", "{'next':{'next':{'next':null}}}"},
    };
    assert_cases(cases, G_N_ELEMENTS(cases));
}

static void damage_is_named_with_its_place(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"'int'", "02 00", "1 byte is left over after the posting"},
        {"'int'", "8080808010", "2147483648 is out of range for int"},
        {"'long'", "ffffffffffffffffffff01", "the data is cut short or malformed"},
        {"'boolean'", "02", "the byte 2 is not a boolean"},
        {"'string'", "01", "the length -1 is negative"},
        {"'bytes'", "feffffffffffffff7f", "the length 4611686018427387903 goes past the end of the data"},
        {"'string'", "04 c328", "the text is not valid UTF-8"},
        {DECIMAL(0), "00", "the bytes are not a decimal of at most 1000 digits"},
        {NESTED, "04", "first: 2 is out of range for enum"},
        {NESTED, "02 04 00 00 00 02 026b 06", "lines[1].tags.k: the union has no branch 3"},
        {NESTED, "02 02 00 02 02ff", "lines[0].tags: the text is not valid UTF-8"},
        {ARRAY("'int'"), "01 04 02 00", "a block's size is not that of its items"},
        {ARRAY("'null'"), "ffffffffffffffffff01 00",
         "a block's count is 9223372036854775808, more than 1000000"},
        {ARRAY(ARRAY("'null'")), "04 809f49 00 809f49 00 00",
         "[1][399997]: the data has more than 1000000 values"},
    };
    assert_cases(cases, G_N_ELEMENTS(cases));
}

static void schemas_that_are_none_are_refused(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"7", "", "'type' must name an Avro type"},
        {RECORD("R", FIELD("x", "'Other'")), "", "field x: unknown type 'Other'"},
        {"{'type':'record','name':'R'}", "", "the record R needs 'fields', each with a 'name'"},
        {"{'type':'array'}", "", "'type' must name an Avro type"},
        {DECIMAL(1001), "", "a decimal's 'scale' must be an integer from -1000 to 1000"},
    };
    assert_cases(cases, G_N_ELEMENTS(cases));
}

static void nesting_and_digits_are_limited(void **state G_GNUC_UNUSED)
{
    g_auto(Buffer) data = {0};
    for (int levels = 1; levels <= NESTING_MAX + 1; levels++) {
        buffer_append_byte(&data, 0);
        g_autofree char *found = outcome(LIST, buffer_slice(&data));
        assert_contains(found, levels <= NESTING_MAX ? "null}" : "nests deeper than 64 levels");
        data.data[data.size - 1] = 2;
    }
    g_autofree char *endless = outcome(RECORD("R", FIELD("r", "'R'")), slice_of_text(""));
    assert_contains(endless, "nests deeper");
    for (size_t size = 416; size <= 417; size++) {
        g_autofree char *bytes = g_strnfill(size, 0x7f);
        data.size = 0;
        binary_put_bytes(&data, slice_of_text(bytes));
        g_autofree char *found = outcome(DECIMAL(0), buffer_slice(&data));
        assert_contains(found,
                        size == 416 ? "3565545518108243279558279296748884033407" : "at most 1000 digits");
    }
}

static void a_named_type_stands_in_full_wherever_it_is_used(void **state G_GNUC_UNUSED)
{
    g_autofree char *first = quoted("{'type':'record','name':'Value','namespace':'n','fields':[]}");
    g_autofree char *second = quoted(RECORD("n.Envelope", FIELD("after", "['null','Value','Envelope']")));
    g_autoptr(WriterSchema) schema = writer_schema_new((const char *[]){first, second, NULL}, NULL);
    g_autofree char *found = schema_dump(writer_schema_plan(schema)->json);
    g_autofree char *expected =
        quoted(RECORD("n.Envelope", FIELD("after", "['null'," RECORD("n.Value", "") ",'Envelope']")));
    assert_string_equal(found, expected);
}

/* Were each to hold the one before it in full, freeing the last would overflow the stack. */
static void a_long_chain_of_named_types_compiles(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new("[" RECORD("T0", ""));
    for (int i = 1; i < 20000; i++)
        g_string_append_printf(text, "," RECORD("T%d", FIELD("x", "'T%d'")), i, i - 1);
    g_autofree char *found = outcome(g_string_append_c(text, ']')->str, slice_of_text("\4"));
    assert_string_equal(found, "{\"x\":{\"x\":{}}}");
}

static void spoilt_data_gives_a_reason_or_valid_json(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(Tokenizer) oracle = tokenizer_new();
    g_auto(Buffer) whole = {0};
    put_hex(&whole, NESTED_DATA);
    int read = 0;
    for (int round = 0; round < 2000; round++) {
        size_t size = round < (int)whole.size ? (size_t)round : whole.size;
        g_autofree uint8_t *data = g_memdup2(whole.data, size);
        if (size == whole.size)
            data[g_rand_int_range(chance, 0, (int)size)] =
                (uint8_t)(g_rand_int(chance) >> (round % 2 ? 24 : 29));
        g_autofree char *found = outcome(NESTED, slice_of(data, size));
        if (found[0] == '{') {
            assert_int_equal(size, whole.size);
            assert_non_null(token_parse(oracle, slice_of_text(found), NULL));
            read++;
        }
    }
    assert_in_range(read, 100, 1900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_given_as_json_has_them),
        cmocka_unit_test(damage_is_named_with_its_place),
        cmocka_unit_test(schemas_that_are_none_are_refused),
        cmocka_unit_test(nesting_and_digits_are_limited),
        cmocka_unit_test(a_named_type_stands_in_full_wherever_it_is_used),
        cmocka_unit_test(a_long_chain_of_named_types_compiles),
        cmocka_unit_test(spoilt_data_gives_a_reason_or_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
