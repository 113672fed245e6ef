/* Single quotes in these texts stand for double ones. */
#include "any_property.h"
#include "base/limits.h"
#include "codec/row.h"
#include "config/config.h"
#include "posting/change.h"
#include "posting/document_encoder.h"
#include "scratch.h"

#define FIELDS 4

static const char schema[] =
    "{'type':'record','name':'Item','fields':[{'name':'order','type':'string'},{'name':'item','type':'int'},"
    "{'name':'site','type':['null','string'],'default':null,'aliases':['plant']},"
    "{'name':'net','type':{'type':'bytes','logicalType':'decimal','precision':9,'scale':2}}]}";

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

/* The encoder itself checks that the bridge reads the same back. */
static bool fits_avro(const Application *application, const Message *message, const Posting *posting)
{
    g_autofree char *text = posting_schema_text(application);
    g_auto(Buffer) avro = {0};
    DocumentEncoder *encoder = document_encoder_new(application);
    bool fits = registry_put_framing(NULL, "t", "value", text, &avro, NULL) &&
                document_encode(encoder, message, posting, &avro, NULL);
    document_encoder_free(encoder);
    return fits;
}

/* The document's name and rows, or the reason. Both kinds of settings are members of a YAML flow mapping. */
static char *outcome(void **state, const char *application, const char *datasource, const char *document)
{
    g_autofree char *schema_json = quoted(schema), *json = document ? quoted(document) : NULL;
    g_autofree char *yaml = g_strdup_printf(
        "{name: n, kafka: {bootstrap.servers: b}, applications: {a: {topic: t, input: documents, encoding: "
        "avro, "
        "datasources: "
        "{item: {schema: item.avsc, key: [order, item], key_figures: [net], rows: items, %s}}, %s}}}",
        datasource, application);
    g_free(scratch_write(state, "item.avsc", schema_json));
    g_autofree char *path = scratch_write(state, "deltaq.yaml", yaml);
    g_autoptr(Error) error = NULL;
    g_autoptr(Config) config = config_load(path, any_property, &error);
    if (config == NULL)
        return g_strdup(error->message);
    const Application *owner = NULL;
    const Structure *structure = config_datasource(config, "item", &owner, NULL)->structure;
    g_autoptr(PostingReader) reader = posting_reader_new(owner, ENCODING_JSON);
    Message message = {.key = slice_of_text("key"), .value = json ? slice_of_text(json) : (Slice){0}};
    Posting posting;
    if (!posting_read(reader, &message, &posting, &error))
        return g_strdup(error->message);
    Buffer out = {0};
    buffer_printf(&out, "%.*s:", SLICE_ARGS(posting.document));
    for (Cursor rows = cursor_of(posting.group_count ? posting.groups[0].bytes : (Slice){0});
         cursor_left(&rows) > 0;) {
        Slice values[FIELDS];
        assert_true(row_split(structure, &rows, values, NULL));
        for (size_t i = 0; i < FIELDS; i++) {
            buffer_append_byte(&out, i == 0 ? ' ' : ',');
            row_value_put_text(structure, i, values[i], &out);
        }
    }
    if (json != NULL && !fits_avro(owner, &message, &posting))
        buffer_append_text(&out, ", but not in Avro");
    buffer_append_byte(&out, 0);
    return (char *)out.data;
}

typedef struct {
    const char *application;
    const char *datasource;
    const char *document;
    const char *expected;
} Case;

static void assert_cases(void **state, const Case *cases, size_t count)
{
    for (const Case *next = cases; next < cases + count; next++) {
        g_autofree char *found = outcome(state, next->application, next->datasource, next->document);
        if (!g_str_has_suffix(found, next->expected))
            fail_msg("%s, not %s", found, next->expected);
    }
}

#define TWO_SITES "{'order':'A','site':'head','items':[{'item':1,'net':1,'site':'own'},{'item':2,'net':2}]}"

static void values_are_found_in_the_row_and_the_document(void **state)
{
    static const Case cases[] = {
        {"", "", TWO_SITES, "key: A,1,own,1.00 A,2,head,2.00"},
        {"", "",
         "{'order':'A','site':'head','net':7,'items':[{'item':1},{'item':200},{'item':3,'site':'s','net':100}"
         ","
         "{'item':4},{'item':5}]}",
         "key: A,1,head,7.00 A,200,head,7.00 A,3,s,100.00 A,4,head,7.00 A,5,head,7.00"},
        {"", "negate_when: {back: true}", "{'order':'A','net':7,'items':[{'item':1,'back':true},{'item':2}]}",
         "key: A,1,,-7.00 A,2,,7.00"},
        {"", "fields: {site: /site}", TWO_SITES, "key: A,1,head,1.00 A,2,head,2.00"},
        {"", "fields: {site: ./site}", TWO_SITES, "key: A,1,own,1.00 A,2,,2.00"},
        {"", "", "{'order':'A','site':'head','items':[{'item':1,'net':1,'site':null}]}", "key: A,1,,1.00"},
        {"", "", "{'items':[{'item':1,'net':1}],'order':'A','plant':'alias'}", "key: A,1,alias,1.00"},
        {"", "fields: {site: /to/1/a~1b, item: _index, net: /price/net}",
         "{'order':'A','to':[{},{'a/b':'deep'}],'items':[{'price':{'net':1}},{'price':{'net':'2.5'}}]}",
         "key: A,1,deep,1.00 A,2,deep,2.50, but not in Avro"},
        {"version: /meta/at", "fields: {site: /to/1/name, item: _index, net: /price/net}",
         "{'order':'A','meta':{'at':1.5},'to':[{},{'name':'deep'}],'price':{'net':1},'items':[{}]}",
         "key: A,1,deep,1.00"},
        {"", "fields: {site: /to/name}", "{'order':'A','to':null,'items':[{'item':1,'net':1}]}",
         "key: A,1,,1.00"},
        {"document: /head/number", "", "{'head':{'number':9007199254740993},'items':[]}",
         "9007199254740993:"},
        {"", "", "{'order':'A','items':null}", "key:"},
        {"document: order", "", NULL, "key:"},
    };
    assert_cases(state, cases, G_N_ELEMENTS(cases));
}

#define PRICED(price, rest) "{'order':'A','items':[{'item':1,'count':3,'price':" price "}]" rest "}"
#define PRODUCT "fields: {net: {multiply: [count, price]}}"

static void products_are_exact_and_signed(void **state)
{
    static const Case cases[] = {
        {"", PRODUCT, PRICED("0.1", ""), "key: A,1,,0.30"},
        {"", PRODUCT, PRICED("'1e2'", ""), "key: A,1,,300.00"},
        {"", PRODUCT, PRICED("0.005", ""), "items[0]: net: 0.015 has more than 2 decimal places"},
        {"", PRODUCT ", round: [net]", PRICED("-0.005", ""), "key: A,1,,-0.02"},
        {"", "fields: {net: {multiply: [price, 0.01]}}", PRICED("250", ""), "key: A,1,,2.50"},
        {"", PRODUCT ", negate_when: {kind: [return, credit]}", PRICED("2", ",'kind':'credit'"),
         "key: A,1,,-6.00"},
        {"", PRODUCT ", negate_when: {kind: credit}", PRICED("2", ",'kind':'sale'"), "key: A,1,,6.00"},
        {"", PRODUCT ", negate_when: {void: true, count: 3}", PRICED("2", ",'void':true"), "key: A,1,,-6.00"},
        {"", PRODUCT ", negate_when: {void: true, count: 4}", PRICED("2", ",'void':true"), "key: A,1,,6.00"},
    };
    assert_cases(state, cases, G_N_ELEMENTS(cases));
}

static void reasons_name_the_place(void **state)
{
    static const Case cases[] = {
        {"", "", "{'order':'A','items':[{'item':1,'net':1},{'item':1,'net':2}]}",
         "items[1]: has the same key in item as items[0]"},
        {"", "", "{'items':[{'item':1,'net':1}]}",
         "items[0]: order: is missing, and the field has no default"},
        {"", PRODUCT, "{'order':'A','items':[{'item':1,'count':3}]}",
         "items[0]: net: price is missing, and the field has no default"},
        {"document: order", "", "{'items':[]}", "order: is missing, and it identifies the document"},
        {"version: revision", "", "{'items':[]}", "revision: is missing, and it is the document's version"},
        {"", "fields: {net: {add: [a, b]}}", "{}", "'net' is given no way to its value"},
        {"", "fields: {site: {multiply: [a, b]}}", "{}",
         "'site' is not a number, so it cannot hold a product"},
        {"", "fields: {site: /a~2}", "{}", "'/a~2' is neither a name nor a JSON Pointer"},
    };
    assert_cases(state, cases, G_N_ELEMENTS(cases));
}

static void a_loaded_rows_document_is_in_the_field_that_the_header_has_it_in(void **state)
{
    /* The application's settings, the header's, the item's, and the item's fields that name its document. */
    static const char *const cases[][4] = {
        {"", "key: order", "key: [item, order]", "order"},
        {"", "key: [site, order]", "key: [site, order, item]", "site order"},
        {"", "key: order", "key: item, fields: {site: /order}", "site"},
        {"", "key: item, document: site", "key: [order, item]", "site"},
        {"document: order,", "key: order", "key: [order, site], fields: {site: /order}", "site"},
        {"document: id,", "key: order", "key: item, fields: {item: ./id, site: id}", "site"},
    };
    g_autofree char *schema_json = quoted(schema);
    g_free(scratch_write(state, "item.avsc", schema_json));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = g_strdup_printf(
            "{name: n, kafka: {bootstrap.servers: b}, applications: {a: {topic: t, input: documents, %s "
            "datasources: {item: {schema: item.avsc, rows: items, %s}, head: {schema: item.avsc, %s}}}}}",
            cases[i][0], cases[i][2], cases[i][1]);
        g_autofree char *path = scratch_write(state, "deltaq.yaml", yaml);
        g_autoptr(Error) error = NULL;
        g_autoptr(Config) config = config_load(path, any_property, &error);
        assert_no_error(error);
        const Datasource *item = datasource_at(config->applications->pdata[0], 0);
        g_autoptr(GString) names = g_string_new(NULL);
        for (size_t k = 0; k < item->document.count; k++)
            g_string_append_printf(names, " %s", structure_field_name(item->structure, item->document.at[k]));
        assert_string_equal(names->str + 1, cases[i][3]);
    }
}

static void a_document_past_the_limit_is_rejected(void **state)
{
    g_autofree char *site = g_strnfill(100 * KIB, 'x');
    g_autoptr(GString) document = g_string_new(NULL);
    g_string_printf(document, "{'order':'A','site':'%s','items':[{'net':1}", site);
    for (int64_t bytes = 0; bytes < IMAGE_BYTES_MAX; bytes += 100 * KIB)
        g_string_append(document, ",{'net':1}");
    g_string_append(document, "]}");
    assert_cases(state, &(Case){"", "fields: {item: _index}", document->str, "take more than 4194304 bytes"},
                 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(values_are_found_in_the_row_and_the_document),
        scratch_test(products_are_exact_and_signed),
        scratch_test(reasons_name_the_place),
        scratch_test(a_loaded_rows_document_is_in_the_field_that_the_header_has_it_in),
        scratch_test(a_document_past_the_limit_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
