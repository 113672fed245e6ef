/* Hostile Avro: schemas, postings, container files and packages. */
#include <zlib.h>

#include "codec/fingerprint.h"
#include "journal/checkpoint.h"
#include "lane/staged.h"
#include "luw/package_rows.h"
#include "oversized.h"

#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define ARRAY(items) "{'type':'array','items':" items "}"
#define HUGE_COUNT (INT64_MAX / 2)

static bool read_posting(uint8_t letter, const Buffer *schema, const Buffer *value, Error **error)
{
    Slice bytes = value->size > 0 ? buffer_slice(value) : slice_of_text("");
    return read_avro_posting(letter, buffer_slice(schema), bytes, &(Posting){0}, error);
}

/* A document whose value is the long, so many times. */
static bool read_longs(const char *schema_text, int64_t number, int64_t times, Error **error)
{
    g_auto(Buffer) schema = {0}, value = {0};
    put(&schema, schema_text, 1);
    for (int64_t i = 0; i < times; i++)
        binary_put_long(&value, number);
    return read_posting('d', &schema, &value, error);
}

static bool avro_with_a_huge_length(Error **error)
{
    return read_longs(RECORD("R", FIELD("a", "'bytes'")), HUGE_COUNT, 1, error);
}

static bool avro_with_a_huge_count(Error **error)
{
    return read_longs(RECORD("R", FIELD("a", ARRAY("'null'"))), HUGE_COUNT, 1, error);
}

static bool avro_with_endless_blocks_of_nulls(Error **error)
{
    return read_longs(RECORD("R", FIELD("a", ARRAY(ARRAY("'null'")))), AVRO_VALUES_MAX, 100000, error);
}

static bool avro_of_a_long_chain(Error **error)
{
    return read_longs(RECORD("R", FIELD("a", "['null','R']")), 1, MIB, error);
}

static bool avro_of_a_record_within_itself(Error **error)
{
    return read_longs(RECORD("R", FIELD("a", "'R'")), 0, 0, error);
}

static bool avro_of_types_that_double(Error **error)
{
    g_auto(Buffer) schema = {0};
    put(&schema, "{'type':'record','name':'R','fields':[" FIELD("a", RECORD("T0", "")), 1);
    for (int i = 1; i < 60; i++) {
        g_autofree char *field = g_strdup_printf(
            "," FIELD("b", RECORD("T%d", FIELD("a", "'T%d'") "," FIELD("b", "'T%d'"))), i, i - 1, i - 1);
        put(&schema, field, 1);
    }
    put(&schema, "]}", 1);
    return read_posting('d', &schema, &(Buffer){0}, error);
}

/* Debezium's arrays become JSON in a text field, each item with the names of its fields. */
static bool avro_that_repeats_a_long_name(Error **error)
{
    g_auto(Buffer) schema = {0}, value = {0};
    put(&schema,
        "{'type':'record','name':'E','fields':[" FIELD(
            "op", "'string'") ",{'name':'after','type':"
                              "{'type':'record','name':'R','fields':[" FIELD(
                                  "id", "'long'") ",{'name':'text','type':"
                                                  "{'type':'array','items':{'type':'record','name':'I','"
                                                  "fields':[{'type':'null','name':'",
        1);
    put(&schema, "n", MIB);
    put(&schema, "'}]}}}]}}]}", 1);
    binary_put_bytes(&value, slice_of_text("c"));
    binary_put_long(&value, 7);
    binary_put_long(&value, 400000);
    binary_put_long(&value, 0);
    return read_posting('z', &schema, &value, error);
}

/* As the posting schema, but each row has many nulls, and takes no bytes. */
static bool avro_of_changes_with_many_nulls(Error **error)
{
    g_auto(Buffer) schema = {0}, value = {0};
    put(&schema,
        "{'type':'record','name':'P','fields':[" FIELD("document", "'string'") "," FIELD(
            "posted_at", "['null',{'type':'long','logicalType':'timestamp-"
                         "micros'}]") "," FIELD("id", "['null','string']") ",{'"
                                                                           "name'"
                                                                           ":'"
                                                                           "chang"
                                                                           "es','"
                                                                           "type'"
                                                                           ":{'"
                                                                           "type'"
                                                                           ":'"
                                                                           "recor"
                                                                           "d','"
                                                                           "name'"
                                                                           ":'C',"
                                                                           "'fiel"
                                                                           "ds':["
                                                                           "{'"
                                                                           "name'"
                                                                           ":'"
                                                                           "every"
                                                                           "','"
                                                                           "type'"
                                                                           ":{'"
                                                                           "type'"
                                                                           ":'"
                                                                           "array"
                                                                           "','"
                                                                           "items"
                                                                           "':{'"
                                                                           "type'"
                                                                           ":'"
                                                                           "recor"
                                                                           "d','"
                                                                           "name'"
                                                                           ":'D',"
                                                                           "'fiel"
                                                                           "ds':["
                                                                           "{'"
                                                                           "name'"
                                                                           ":'"
                                                                           "befor"
                                                                           "e','"
                                                                           "type'"
                                                                           ":['"
                                                                           "null'"
                                                                           ",{'"
                                                                           "type'"
                                                                           ":'"
                                                                           "recor"
                                                                           "d','"
                                                                           "name'"
                                                                           ":'R',"
                                                                           "'fiel"
                                                                           "ds':"
                                                                           "[",
        1);
    put_numbered(&schema, "{'type':'null','name':'n", "'},", 40000);
    put(&schema, FIELD("id", "'long'") "]}]}," FIELD("after", "['null','R']") "]}}}]}}]}", 1);
    buffer_append(&value, slice_of("\2d\0\0", 4));
    binary_put_long(&value, 300000);
    for (int64_t id = 0; id < 300000; id++) {
        buffer_append(&value, slice_of("\0\2", 2));
        binary_put_long(&value, id);
    }
    binary_put_long(&value, 0);
    return read_posting('c', &schema, &value, error);
}

static bool read_schema(const char *before, const char *repeated, int64_t times, const char *after,
                        Error **error)
{
    g_auto(Buffer) schema = {0};
    put(&schema, before, 1);
    put(&schema, repeated, times);
    put(&schema, after, 1);
    return read_posting('c', &schema, &(Buffer){0}, error);
}

static bool schema_too_long(Error **error)
{
    return read_schema("'int'", " ", 2 * SCHEMA_SOURCE_BYTES_MAX, "", error);
}

static bool schema_too_deep(Error **error)
{
    return read_schema("", "{'type':'array','items':", 100000, "", error);
}

static bool schema_with_the_most_values(Error **error)
{
    return read_schema("[", "{},", SCHEMA_SOURCE_BYTES_MAX / 3 - 2, "{}]", error);
}

static bool schema_that_repeats_a_long_namespace(Error **error)
{
    g_auto(Buffer) schema = {0};
    put(&schema, "{'type':'record','name':'R','namespace':'", 1);
    put(&schema, "n", MIB);
    put(&schema, "','fields':[{'name':'a','type':[", 1);
    put_numbered(&schema, "{'type':'fixed','size':1,'name':'F", "'},", 20000);
    put(&schema, "'null']}]}", 1);
    return read_posting('c', &schema, &(Buffer){0}, error);
}

static bool read_file(const char *schema, const char *codec, int64_t rows, size_t size, Slice block,
                      Error **error)
{
    g_auto(Buffer) file = {0}, text = {0};
    put(&text, schema, 1);
    put(&file, "Obj\1\4\26avro.schema", 1);
    binary_put_bytes(&file, buffer_slice(&text));
    put(&file, "\24avro.codec", 1);
    binary_put_bytes(&file, slice_of_text(codec));
    binary_put_long(&file, 0);
    container_put_block_end(&file);
    container_put_block_start(&file, rows, size);
    buffer_append(&file, block);
    container_put_block_end(&file);
    return read_row_file(buffer_slice(&file), &(RowFileOptions){.format = "avro"}, error);
}

#define ID_ROW RECORD("R", FIELD("id", "'long'"))

static bool file_with_a_huge_block(Error **error)
{
    return read_file(ID_ROW, "null", 1, HUGE_COUNT, slice_of_text("\2"), error);
}

static bool file_with_a_huge_count(Error **error)
{
    return read_file(ID_ROW, "null", HUGE_COUNT, 1, slice_of_text("\2"), error);
}

/* Four gibibytes of zeroes. After a full flush, each mebibyte packs to the same bytes. */
static bool file_with_a_deflate_bomb(Error **error)
{
    g_autofree uint8_t *zeroes = g_malloc0(MIB);
    uint8_t piece[4 * KIB];
    z_stream stream = {.next_in = zeroes, .avail_in = MIB, .next_out = piece, .avail_out = sizeof piece};
    g_assert_true(deflateInit2(&stream, 9, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK &&
                  deflate(&stream, Z_FULL_FLUSH) == Z_OK);
    g_auto(Buffer) block = {0};
    for (int i = 0; i < 4096; i++)
        buffer_append(&block, slice_of(piece, stream.total_out));
    deflateEnd(&stream);
    return read_file(ID_ROW, "deflate", 1, block.size, buffer_slice(&block), error);
}

/* It says that it unpacks to four gibibytes. */
static bool file_with_a_snappy_bomb(Error **error)
{
    Slice block = slice_of_text("\xff\xff\xff\xff\x0f\4ab....");
    return read_file(ID_ROW, "snappy", 1, block.size, block, error);
}

/* Of rows for a structure whose fields all have defaults. */
static bool read_package(const char *schema_text, int64_t rows, Error **error)
{
    g_auto(Buffer) schema = {0}, value = {0}, wanted = {0};
    put(&schema, schema_text, 1);
    buffer_append_byte(&schema, '\0');
    container_put_header(&value, (const char *)schema.data);
    container_put_block_start(&value, rows, 1);
    buffer_append_byte(&value, 2);
    container_put_block_end(&value);
    MessageHeader headers[] = {{HEADER_LUW, slice_of_text("1")}, {HEADER_PACKAGE, slice_of_text("1")}};
    Message message = {"delta", .value = buffer_slice(&value), .headers = headers, .header_count = 2};
    put(&wanted, RECORD("R", FIELD("id", "'long','default':0")), 1);
    g_autoptr(Structure) structure = structure_parse(buffer_slice(&wanted), NULL);
    g_autoptr(Resolver) resolver = resolver_new(structure);
    CheckingSink checking = checking_sink(structure);
    Package package;
    return package_of_message(&message, &package, error) &&
           package_put_rows(&package, resolver, &checking.sink, error);
}

static bool package_with_a_huge_count(Error **error)
{
    return read_package(ID_ROW, HUGE_COUNT, error);
}

static bool package_of_endless_empty_rows(Error **error)
{
    return read_package(RECORD("R", FIELD("a", "'null'")), HUGE_COUNT, error);
}

static bool package_with_a_deep_schema(Error **error)
{
    g_auto(Buffer) schema = {0};
    put(&schema, "[", PACKAGE_BYTES_MAX);
    buffer_append_byte(&schema, '\0');
    return read_package((const char *)schema.data, 1, error);
}

/* At each place of a checkpoint in turn, and so in each of its lists and texts. */
static bool record_with_a_huge_count(Error **error)
{
    g_autoptr(Checkpoint) empty = checkpoint_new();
    g_auto(Buffer) whole = {0};
    record_encode(&checkpoint_type, RECORD_FORMAT_NEWEST, empty, &whole);
    for (size_t size = SINGLE_OBJECT_HEADER_BYTES; size + 1 < whole.size; size++) {
        g_auto(Buffer) bytes = {0};
        buffer_append(&bytes, slice_of(whole.data, size));
        binary_put_long(&bytes, INT64_MAX);
        g_autoptr(Checkpoint) checkpoint = checkpoint_new();
        error_clear(error);
        if (record_decode(&checkpoint_type, buffer_slice(&bytes), checkpoint, error))
            return true;
    }
    return false;
}

static bool chunk_with_a_huge_count_of_headers(Error **error)
{
    g_auto(Buffer) bytes = {0};
    binary_put_long(&bytes, INT64_MAX);
    g_autoptr(GArray) headers = staged_get_headers(cursor_of(buffer_slice(&bytes)));
    return headers->len > 1 ||
           error_raise(error, ERROR_FAILED, "malformed_avro", "the headers end with the bytes");
}

const Hostile hostile_avro[] = {
    HOSTILE(avro_with_a_huge_length, "past the end"),
    HOSTILE(avro_with_a_huge_count, "more than 1000000"),
    HOSTILE(avro_with_endless_blocks_of_nulls, "more than 1000000 values"),
    HOSTILE(avro_of_a_long_chain, "nests deeper than 64"),
    HOSTILE(avro_of_a_record_within_itself, "nests deeper than 64"),
    HOSTILE(avro_of_types_that_double, "more than 1000000 values"),
    HOSTILE(avro_that_repeats_a_long_name, "more than 67108864 bytes"),
    HOSTILE(avro_of_changes_with_many_nulls, "more than 1000000 values"),
    HOSTILE(schema_too_long, "larger than 4194304"),
    HOSTILE(schema_too_deep, "nests deeper than 64"),
    HOSTILE(schema_with_the_most_values, "more than 200000 values"),
    HOSTILE(schema_that_repeats_a_long_namespace, "longer than 500"),
    HOSTILE(file_with_a_huge_block, "larger than 67108864"),
    HOSTILE(file_with_a_huge_count, "larger than 67108864"),
    HOSTILE(file_with_a_deflate_bomb, "larger than 67108864"),
    HOSTILE(file_with_a_snappy_bomb, "larger than 67108864"),
    HOSTILE(package_with_a_huge_count, "cut short"),
    HOSTILE(package_of_endless_empty_rows, "takes no bytes"),
    HOSTILE(package_with_a_deep_schema, "nests deeper than 64"),
    HOSTILE(record_with_a_huge_count, "record is damaged"),
    HOSTILE(chunk_with_a_huge_count_of_headers, "end with the bytes"),
    {0},
};
