/* The first byte says what follows.
 *
 * - p: a schema, a NUL, and a value.
 * - c, s, d, z: the same, as a posting of that application through a registry. A byte 1 ends a schema that
 *   the next refers to. With no schema, it is a whole message in the single-object encoding.
 * - f: an object container file of rows. */
#include "codec/avro_tokenizer.h"
#include "codec/container.h"
#include "codec/fingerprint.h"
#include "codec/resolver.h"
#include "codec/row.h"
#include "posting/change.h"
#include "readers.h"
#include "sample.h"
#include "site.h"

static void check_structure(const Structure *structure, Slice value, bool tokenized)
{
    g_autoptr(Structure) again = structure_parse(slice_of_text(structure_text(structure)), NULL);
    g_assert(again != NULL && g_str_equal(structure_text(again), structure_text(structure)));
    g_autofree Slice *values = g_new(Slice, structure_field_count(structure));
    Cursor cursor = cursor_of(value);
    Error *error = NULL;
    if (!explained(row_split(structure, &cursor, values, &error), &error))
        return;
    check_values(structure, values);
    /* The general plan takes whatever the flat one does. */
    g_assert(tokenized || cursor_left(&cursor) > 0);
}

static void check_resolved(Slice schema, Slice value)
{
    g_autoptr(Resolver) resolver = resolver_new(site_datasource()->structure);
    Error *error = NULL;
    if (!explained(resolver_use(resolver, schema, &error), &error))
        return;
    Cursor cursor = cursor_of(value);
    const Slice *values = resolver_read(resolver, &cursor, &error);
    if (explained(values != NULL, &error))
        check_values(site_datasource()->structure, values);
}

static bool tokenizes(const char *text, Slice value)
{
    Error *error = NULL;
    g_autoptr(WriterSchema) schema = writer_schema_new((const char *[]){text, NULL}, &error);
    if (!explained(schema != NULL, &error))
        return false;
    g_auto(AvroTokenizer) tokenizer = {0};
    const Token *token = avro_tokenize(&tokenizer, writer_schema_plan(schema), value, &error);
    if (!explained(token != NULL, &error))
        return false;
    g_auto(Buffer) json = {0};
    token_put_json(token, &json);
    return true;
}

static void check_plans(Slice schema, Slice value)
{
    g_autofree char *text = text_from(schema);
    Error *error = NULL;
    explained(fingerprint_of_schema(text, &(uint64_t){0}, &error), &error);
    bool tokenized = tokenizes(text, value);
    g_autoptr(Structure) structure = structure_parse(slice_of_text(text), &error);
    if (!explained(structure != NULL, &error))
        return;
    check_structure(structure, value, tokenized);
    check_resolved(schema, value);
}

static void read_posting(uint8_t letter, Slice schema, Slice value)
{
    Error *error = NULL;
    Posting posting;
    if (explained(read_avro_posting(letter, schema, value, &posting, &error), &error))
        check_posting(site_application_by_letter(letter), &posting);
}

static void run(Slice input)
{
    uint8_t letter = take_byte(&input);
    g_autoptr(GPtrArray) parts = parts_of(input, '\0', 2);
    Error *error = NULL;
    if (letter == 'f')
        explained(read_row_file(input, &(RowFileOptions){.format = "avro"}, &error), &error);
    else if (letter == 'p')
        check_plans(part_at(parts, 0), part_at(parts, 1));
    else if (site_application_by_letter(letter) != NULL)
        read_posting(letter, part_at(parts, 0), part_at(parts, 1));
    if (letter != 'f')
        framing_split_confluent(&(Message){0}, "", part_at(parts, 1), &(SchemaId){0}, &(Slice){0}, NULL);
}

static void seed_values(InputSink sink, char letter, const char *schema, bool single_object)
{
    for (unsigned variant = 0; variant < 3; variant++) {
        g_auto(Buffer) input = {0};
        buffer_printf(&input, "%c%s", letter, single_object ? "" : schema);
        buffer_append_byte(&input, '\0');
        if (single_object)
            g_assert_true(registry_put_framing(NULL, "topic", "value", schema, &input, NULL));
        sample_put(schema, variant, &input);
        sink(buffer_slice(&input));
    }
}

/* Files with a codec are in inputs/avro. */
static void seed_file(InputSink sink, const char *schema)
{
    g_auto(Buffer) input = {0}, rows = {0};
    buffer_append_byte(&input, 'f');
    container_put_header(&input, schema);
    for (unsigned variant = 0; variant < 2; variant++) {
        sample_put(schema, variant, &rows);
        container_put_block_start(&input, variant + 1, rows.size);
        buffer_append(&input, buffer_slice(&rows));
        container_put_block_end(&input);
    }
    sink(buffer_slice(&input));
}

static void seed(InputSink sink)
{
    g_autofree char *earlier = site_file("earlier.avsc"), *nested = site_file("nested.avsc");
    for (const char *letter = "csd"; *letter != '\0'; letter++) {
        g_autofree char *schema = posting_schema_text(site_application_by_letter((uint8_t)*letter));
        seed_values(sink, *letter, schema, true);
        seed_values(sink, *letter, schema, false);
    }
    for (const char *letter = "pcdz"; *letter != '\0'; letter++)
        seed_values(sink, *letter, nested, false);
    seed_values(sink, 'p', structure_text(site_datasource()->structure), false);
    seed_values(sink, 'p', earlier, false);
    seed_file(sink, earlier);
}

const Target avro_target = {"avro", run, seed};
