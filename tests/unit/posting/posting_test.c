/* Single quotes in these texts stand for double ones. */
#include "unit.h"

#include <avro.h>

#include "base/limits.h"
#include "codec/row.h"
#include "posting/encode.h"

#define POSTING(changes) "{'changes':{" changes "},'document':'d'}"
#define ITEMS(list) POSTING("'item':[" list "]")

static const char item_schema[] =
    "{'type':'record','name':'Row','fields':[{'name':'k','type':'int'},{'name':'n','type':'int'},"
    "{'name':'amount','type':['null',{'type':'bytes','logicalType':'decimal','precision':9,'scale':1}],'"
    "default':null},"
    "{'name':'note','type':['string','null'],'default':'-'}]}";

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

/* `item` has both images; `2-state` has after images only, and rounds. */
static Application *sales(void)
{
    Application *application = application_new("sales");
    g_autofree char *schema = quoted(item_schema);
    for (Images images = IMAGES_BOTH; images <= IMAGES_AFTER; images++) {
        Datasource *datasource =
            datasource_new(images == IMAGES_BOTH ? "item" : "2-state", slice_of_text(schema), NULL);
        datasource->images = images;
        field_list_add(&datasource->key, 0);
        field_list_add(&datasource->key_figures, 1);
        field_list_add(&datasource->key_figures, 2);
        if (images == IMAGES_AFTER)
            field_list_add(&datasource->round, 2);
        g_ptr_array_add(application->datasources, datasource);
    }
    return application;
}

static void put_group(const Structure *structure, RowGroup group, size_t columns, Buffer *out)
{
    assert_in_range(group.bytes.size, 1, ROW_BYTES_MAX);
    Cursor cursor = cursor_of(group.bytes);
    for (uint32_t row = 0; row < group.rows; row++) {
        Slice values[4 + ROW_ADDED_FIELDS];
        assert_true(row_split(structure, &cursor, values, NULL));
        for (size_t i = 0; i < columns; i++) {
            row_value_put_text(structure, i, values[i], out);
            buffer_append_byte(out, i + 1 < columns ? ',' : ' ');
        }
    }
    assert_int_equal(cursor_left(&cursor), 0);
}

/* The first `columns` of each row, or the reason. */
static char *outcome(const Application *application, Encoding encoding, Slice value, size_t columns)
{
    g_autoptr(PostingReader) reader = posting_reader_new(application, encoding);
    Message message = {
        .partition = 2, .offset = 7, .timestamp_ms = 1000, .key = slice_of_text("key"), .value = value};
    Posting posting;
    g_autoptr(Error) error = NULL;
    if (!posting_read(reader, &message, &posting, &error))
        return g_strdup(error->message);
    Buffer out = {0};
    for (size_t i = 0; i < posting.group_count; i++) {
        const Datasource *datasource = application->datasources->pdata[posting.groups[i].datasource];
        put_group(datasource->row_structure, posting.groups[i], columns, &out);
    }
    buffer_append_byte(&out, 0);
    return g_strchomp((char *)out.data);
}

static Buffer framing(const Application *application)
{
    g_autofree char *schema = posting_schema_text(application);
    Buffer out = {0};
    assert_true(registry_put_framing(NULL, "", "", schema, &out, NULL));
    return out;
}

/* Whatever can be encoded must come out the same from Avro. */
static void assert_columns(const char *text, size_t columns, const char *expected)
{
    g_autoptr(Application) application = sales();
    g_autofree char *json = quoted(text);
    g_autofree char *from_json = outcome(application, ENCODING_JSON, slice_of_text(json), columns);
    assert_string_equal(from_json, expected);
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    g_auto(Buffer) avro = framing(application);
    if (!posting_encode_avro(reader, slice_of_text(json), &avro, NULL))
        return;
    g_autofree char *from_avro = outcome(application, ENCODING_AVRO, buffer_slice(&avro), columns);
    assert_string_equal(from_avro, expected);
}

static void assert_posting(const char *text, const char *expected)
{
    assert_columns(text, 5, expected);
}

static void changes_become_signed_rows(void **state G_GNUC_UNUSED)
{
    assert_posting(ITEMS("{'after':{'n':2,'k':1,'amount':12.8,'note':null}}"), "1,2,12.8,,NEW");
    assert_posting(ITEMS("{'before':{'k':1,'n':2,'amount':12.8},'after':null}"), "1,-2,-12.8,-,REVERSE");
    assert_posting(ITEMS("{'after':{'k':1,'n':3},'before':{'k':1,'n':2}}"), "1,-2,,-,BEFORE 1,3,,-,AFTER");
    assert_posting(ITEMS("{'before':{'k':1,'n':2,'amount':'1.0'},'after':{'k':1,'n':2,'amount':1}}"), "");
    assert_posting(
        ITEMS(
            "{'before':{'k':1,'n':5},'after':{'k':2,'n':5}},{'before':{'k':2,'n':6},'after':{'k':1,'n':6}}"),
        "1,-5,,-,REVERSE 2,-6,,-,REVERSE 2,5,,-,NEW 1,6,,-,NEW");
    assert_posting(POSTING("'2-state':[{'after':{'k':1,'n':2,'amount':-0.25}},{'before':{'k':2}},{'before':{'"
                           "k':3,'n':4},'after':{'k':3,'n':5}}]"),
                   "2,0,,-,DELETE 1,2,-0.3,-,AFTER 3,5,,-,AFTER");
}

static void the_head_defaults_to_the_message(void **state G_GNUC_UNUSED)
{
    assert_columns("{'changes':{'item':[{'after':{'k':1,'n':2}}]}}", 9,
                   "1,2,,-,NEW,key,1970-01-01T00:00:01Z,2,7");
    assert_columns("\xef\xbb\xbf{'changes':{'item':[{'after':{'\\u006b':1,'n':2}}]},'id':'i','document' : 12 "
                   ",'posted_at':'2010-12-01T08:26:00.123456789Z'}\r\n",
                   9, "1,2,,-,NEW,12,2010-12-01T08:26:00.123456Z,2,7");
}

static void reasons_name_the_path(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {ITEMS("{'after':{'k':1,'n':1}},{'after':{'k':2,'n':1,'amount':1.25}}"),
         "changes.item[1].after.amount: 1.25 has more than 1 decimal places"},
        {ITEMS("{'after':{'k':1}}"), "changes.item[0].after.n: is missing, and the field has no default"},
        {ITEMS("{'after':{'k':1,'n':1,'k':2}}"), "changes.item[0].after.k: is given twice"},
        {ITEMS("{'before':{'k':1,'n':-2147483648}}"),
         "changes.item[0].before.n: the key figure -2147483648 cannot be negated as int"},
        {ITEMS("{'after':{'k':1,'n':1}},{'after':{'k':1,'n':2}}"),
         "changes.item[1].after: has the same key as change 0"},
        {ITEMS("{}"), "changes.item[0]: has neither a before nor an after image"},
        {ITEMS("{'after':1}"), "changes.item[0].after: expected an object, found 1"},
        {POSTING("'item':{}"), "changes.item: expected an array, found an object"},
        {"{'document':1.5}", "document: expected a string or an integer, found 1.5"},
        {"{'document':1}", "changes: is missing"},
        {"[]", "invalid JSON: it is not an object"},
        {"{'changes':{}}{}", "invalid JSON: more follows the object"},
        {"{'x':'\xff'}", "invalid JSON: it is not valid UTF-8"},
    };
    g_autoptr(Application) application = sales();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_posting(cases[i][0], cases[i][1]);
    g_autofree char *reason = outcome(application, ENCODING_JSON, (Slice){0}, 0);
    assert_string_equal(reason, "the message is a tombstone, which has no changes");
}

static void ignored_values_are_checked_too(void **state G_GNUC_UNUSED)
{
    static const char *const values[] = {"12x3",    "01",    "1.",        "-",    "tru", "nulll", "'a':1",
                                         "'a' 'b'", "'\\x'", "'\\ud800'", "[1,]", "[1",  "[}",    "{'a'}",
                                         "{'a':1",  "{,}",   "{1:1}",     "",     "1,"};
    g_autoptr(Application) application = sales();
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autofree char *json = g_strdelimit(g_strdup_printf("{'changes':{},'x':%s}", values[i]), "'", '"');
        g_autofree char *reason = outcome(application, ENCODING_JSON, slice_of_text(json), 0);
        assert_contains(reason, "invalid JSON: ");
    }
}

static void unknown_fields_are_counted_or_rejected(void **state G_GNUC_UNUSED)
{
    g_autoptr(Application) application = sales();
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    g_autofree char *json = quoted(ITEMS("{'after':{'k':1,'x':[{}],'n':1,'y':2}}"));
    Posting posting;
    assert_true(posting_read(reader, &(Message){.value = slice_of_text(json)}, &posting, NULL));
    const char *first = NULL;
    assert_int_equal(posting_reader_take_unknown(reader, &first), 2);
    assert_string_equal(first, "item.x");
    assert_int_equal(posting_reader_take_unknown(reader, &first), 0);
    Slice document;
    assert_true(posting_document(reader, slice_of_text(json), &document, NULL) &&
                slice_equal(document, slice_of_text("d")));
    assert_false(posting_document(reader, slice_of_text("{}"), &document, NULL));
    application->unknown_fields = UNKNOWN_FIELDS_REJECT;
    g_autofree char *reason =
        outcome(application, ENCODING_JSON, slice_of_text("{\"changes\":{\"itme\":[]}}"), 0);
    assert_string_equal(reason, "changes.itme: is an unknown field");
}

/* `body` follows the head of a valid posting. */
static void assert_avro(Slice body, const char *expected)
{
    g_autoptr(Application) application = sales();
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    g_auto(Buffer) avro = framing(application);
    assert_true(posting_encode_avro(reader, slice_of_text("{\"document\":1,\"changes\":{}}"), &avro, NULL));
    avro.size -= application->datasources->len;
    buffer_append(&avro, body);
    g_autofree char *result = outcome(application, ENCODING_AVRO, buffer_slice(&avro), 5);
    assert_string_equal(result, expected);
    avro.data[2] ^= 1;
    g_autofree char *foreign = outcome(application, ENCODING_AVRO, buffer_slice(&avro), 5);
    assert_contains(foreign, "unknown schema fingerprint");
    avro.data[0] = 0;
    g_autofree char *unframed = outcome(application, ENCODING_AVRO, buffer_slice(&avro), 5);
    assert_contains(unframed, "unknown framing");
}

#define BYTES(literal) slice_of(literal, sizeof(literal) - 1)

static void avro_blocks_and_padding_are_understood(void **state G_GNUC_UNUSED)
{
    assert_avro(BYTES("\1\14"
                      "\0\2\2\4\0\2"
                      "\2"
                      "\0\2\4\4\0\2"
                      "\0\0"),
                "1,2,,,NEW 2,2,,,NEW");
    assert_avro(BYTES("\2"
                      "\2\x82\0\4\2\4\0\5\2"
                      "\2\2\4\2\2\5\2"
                      "\0\0"),
                "");
    assert_avro(BYTES("\1\2"
                      "\0\2\2\4\0\2"
                      "\0\0"),
                "changes.item: a block's size is not that of its changes");
    assert_avro(BYTES("\xfe\xff\xff\x7f\0"), "changes.item: a block's count goes past the end of the data");
    assert_avro(BYTES("\2\4\0"), "changes.item[0].before: the union has no branch 2");
    assert_avro(BYTES("\2\0\2\2"), "changes.item[0].after.n: the data is cut short or malformed");
    assert_avro(BYTES("\0"), "changes.2-state: the data is cut short or malformed");
    assert_avro(BYTES("\0\0\0\0"), "2 bytes are left over after the posting");
}

static char *large_outcome(int rows, int keys, size_t document_bytes)
{
    g_autoptr(Application) application = sales();
    g_autofree char *document = g_strnfill(document_bytes, 'd');
    g_auto(Buffer) json = {0};
    buffer_printf(&json, "{\"document\":\"%s\",\"changes\":{\"item\":[", document);
    for (int i = 0; i < rows; i++)
        buffer_printf(&json, "{\"after\":{\"k\":%d,\"n\":1}}%s", i % keys, i + 1 < rows ? "," : "]}}");
    return outcome(application, ENCODING_JSON, buffer_slice(&json), 1);
}

static void limits_hold(void **state G_GNUC_UNUSED)
{
    g_autofree char *grouped = large_outcome(5, 5, ROW_BYTES_MAX / 3);
    assert_string_equal(grouped, "0 1 2 3 4");
    g_autofree char *repeated = large_outcome(5000, 4999, 1);
    assert_string_equal(repeated, "changes.item[4999].after: has the same key as change 0");
    g_autofree char *row = large_outcome(1, 1, ROW_BYTES_MAX);
    assert_contains(row, "changes.item[0].after: the row takes");
    g_autofree char *rows = large_outcome(100, 100, ROW_BYTES_MAX / 2);
    assert_contains(rows, "the posting's rows take more than");
    g_autofree char *posting = large_outcome(1, 1, POSTING_BYTES_MAX);
    assert_contains(posting, "bytes, more than 8388608");
    g_autofree char *brackets = g_strnfill(100000, '[');
    g_autofree char *deep = g_strconcat("{'x':", brackets, "}", NULL);
    assert_posting(deep, "invalid JSON: it nests deeper than 64 levels");
}

static void the_schema_defines_each_name_once(void **state G_GNUC_UNUSED)
{
    g_autoptr(Application) application = sales();
    g_autofree char *text = posting_schema_text(application);
    avro_schema_t schema = NULL;
    assert_int_equal(avro_schema_from_json_length(text, strlen(text), &schema), 0);
    avro_schema_decref(schema);
    assert_contains(text, "\"deltaq.item.row.Row\"");
    assert_contains(text, "\"deltaq._2_state.row.Row\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_become_signed_rows),
        cmocka_unit_test(the_head_defaults_to_the_message),
        cmocka_unit_test(reasons_name_the_path),
        cmocka_unit_test(ignored_values_are_checked_too),
        cmocka_unit_test(unknown_fields_are_counted_or_rejected),
        cmocka_unit_test(avro_blocks_and_padding_are_understood),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(the_schema_defines_each_name_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
