#include "base/limits.h"
#include "codec/fingerprint.h"
#include "codec/format.h"
#include "request/view.h"
#include "rows.h"

#define ITEMS                                                                                                \
    "{'name':'item','type':'int'},{'name':'quantity','type':['null','int']},{'name':'plant','type':'int'}"
#define DECIMAL_38 "{'type':'bytes','logicalType':'decimal','precision':38,'scale':0}"
#define NINES_38 "99999999999999999999999999999999999999"

enum {
    KEYS = 300,
    PLANTS = 100,
    FIELDS_MAX = 16,
};

/* Its first field is the key, and its second the key figure. */
static Datasource *datasource_of(const char *fields)
{
    g_autofree char *schema = record_of(fields);
    g_autoptr(Error) error = NULL;
    Datasource *datasource = datasource_new("items", slice_of_text(schema), &error);
    assert_no_error(error);
    field_list_add(&datasource->key, 0);
    field_list_add(&datasource->key_figures, 1);
    return datasource;
}

/* A view, and the CSV that comes out of it. */
typedef struct {
    RowSink sink;
    Datasource *datasource;
    Shape *input;
    Shape *shape;
    RowSink *view;
    Buffer csv;
    bool finished;
} Bench;

static bool collect(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    Bench *bench = (Bench *)sink;
    format_put_row(&(RowFormat){FORMAT_CSV, false, bench->shape->structure}, values, &bench->csv);
    buffer_append_byte(&bench->csv, '\n');
    return true;
}

static bool note_finish(RowSink *sink, G_GNUC_UNUSED Error **error)
{
    ((Bench *)sink)->finished = true;
    return true;
}

static void bench_start(Bench *bench, const char *fields, ViewOptions options, int64_t memory_bytes)
{
    *bench = (Bench){.sink = {.put = collect, .finish = note_finish}, .datasource = datasource_of(fields)};
    bench->input = shape_new(bench->datasource, &(ViewOptions){VIEW_IMAGES, NULL}, NULL);
    bench->shape = shape_new(bench->datasource, &options, NULL);
    bench->view = view_new(bench->datasource, bench->shape, &bench->sink, memory_bytes);
}

static void bench_clear(Bench *bench)
{
    row_sink_free(bench->view);
    shape_free(bench->shape);
    shape_free(bench->input);
    datasource_free(bench->datasource);
    buffer_release(&bench->csv);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

/* Returns the whole row as CSV, which the caller frees. */
static char *bench_put(Bench *bench, const char *cells, RecordMode mode, int number)
{
    char *line =
        g_strdup_printf("%s,%s,D1,2026-01-01T00:00:00Z,0,5,R1,2,7,%d", cells, record_mode_name(mode), number);
    g_auto(GStrv) parts = g_strsplit(line, ",", -1);
    const char *texts[FIELDS_MAX] = {0};
    for (size_t i = 0; parts[i] != NULL; i++)
        texts[i] = *parts[i] ? parts[i] : NULL;
    g_auto(Buffer) bytes = {0};
    Slice values[FIELDS_MAX];
    row_of(bench->input->structure, texts, g_strv_length(parts), &bytes, values);
    assert_true(row_sink_put(bench->view, values, NULL));
    return line;
}

/* In any order. It frees the lines, of which any may be NULL. */
static void assert_gives(Bench *bench, char **lines, size_t count)
{
    buffer_append_byte(&bench->csv, '\n');
    assert_true(row_sink_finish(bench->view, NULL));
    assert_true(bench->finished);
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *line = lines[i] ? g_strdup_printf("\n%s\n", lines[i]) : NULL;
        if (line != NULL)
            assert_contains(text_of(&bench->csv), line);
        rows += line != NULL;
        g_free(lines[i]);
    }
    assert_int_equal(bench->sink.rows, rows);
}

static void check_against_model(guint32 seed, int64_t memory_bytes)
{
    g_auto(Bench) latest, net;
    bench_start(&latest, ITEMS, (ViewOptions){VIEW_LATEST, NULL}, memory_bytes);
    bench_start(&net, ITEMS, (ViewOptions){VIEW_NET, " plant "}, memory_bytes);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    char *last[KEYS] = {0};
    char *totals[PLANTS] = {0};
    int sums[PLANTS] = {0};
    for (int row = 1; row <= 1000; row++) {
        int item = g_rand_int_range(random, 0, KEYS);
        int plant = g_rand_int_range(random, 0, PLANTS);
        int quantity = g_rand_int_range(random, -2, 3);
        RecordMode mode = (RecordMode)g_rand_int_range(random, MODE_NEW, MODE_ADDITIVE);
        g_autofree char *cells = g_strdup_printf("%d,%.0d,%d", item, quantity, plant); /* zero as null */
        g_free(bench_put(&net, cells, mode, row));
        g_autofree char *line = bench_put(&latest, cells, mode, row);
        if (mode != MODE_BEFORE) {
            g_free(last[item]);
            last[item] = g_steal_pointer(&line);
        }
        sums[plant] += quantity;
        g_free(totals[plant]);
        totals[plant] =
            sums[plant] ? g_strdup_printf("%d,%d,ADDITIVE,R1,2,7,%d", plant, sums[plant], row) : NULL;
    }
    assert_gives(&latest, last, KEYS);
    assert_gives(&net, totals, PLANTS);
}

static void latest_and_net_match_a_model(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 1; seed <= 6; seed++)
        check_against_model(seed, seed % 2 ? MIB : 4 * KIB);
}

static void images_pass_as_they_come(G_GNUC_UNUSED void **state)
{
    g_auto(Bench) bench;
    bench_start(&bench, ITEMS, (ViewOptions){VIEW_IMAGES, NULL}, MIB);
    g_autofree char *first = bench_put(&bench, "9,-1,1", MODE_BEFORE, 1);
    g_autofree char *second = bench_put(&bench, "1,,1", MODE_NEW, 2);
    g_autofree char *both = g_strdup_printf("%s\n%s\n", first, second);
    assert_true(row_sink_finish(bench.view, NULL) && bench.finished);
    assert_string_equal(text_of(&bench.csv), both);
}

/* `expected` is the sum, "" if the row is left out, or NULL if it overflows. */
static void check_sum(const char *type, const char *terms, const char *expected)
{
    g_autofree char *fields =
        g_strdup_printf("{'name':'item','type':'int'},{'name':'value','type':%s}", type);
    g_auto(Bench) bench;
    bench_start(&bench, fields, (ViewOptions){VIEW_NET, NULL}, MIB);
    g_auto(GStrv) values = g_strsplit(terms, " ", -1);
    for (char **value = values; *value != NULL; value++) {
        g_autofree char *cells = g_strconcat("1,", *value, NULL);
        g_free(bench_put(&bench, cells, MODE_NEW, 1));
    }
    if (expected != NULL) {
        char *line = *expected ? g_strdup_printf("1,%s,ADDITIVE,R1,2,7,1", expected) : NULL;
        assert_gives(&bench, &line, 1);
        return;
    }
    g_autoptr(Error) error = NULL;
    assert_false(row_sink_finish(bench.view, &error));
    assert_contains(error->message, "a sum of value is too large");
}

static void sums_are_exact(G_GNUC_UNUSED void **state)
{
    check_sum("'int'", "2147483647 2147483647", "4294967294");
    check_sum("'long'", "9223372036854775807 5 -6", "9223372036854775806");
    check_sum("'long'", "9223372036854775807 1", NULL);
    check_sum("{'type':'fixed','name':'Money','size':2,'logicalType':'decimal','precision':4,'scale':2}",
              "99.99 99.99 99.99 99.99", "399.96");
    check_sum(DECIMAL_38, NINES_38 " " NINES_38 " -" NINES_38, NINES_38);
    check_sum(DECIMAL_38, NINES_38 " 1", NULL);
    check_sum(DECIMAL_38, NINES_38 " " NINES_38 " " NINES_38, NULL);
    check_sum("'float'", "16777216 1", "16777217");
    check_sum("'double'", "0.1 0.2 -0.1 -0.2", "");
    check_sum("'double'", "1e100 1 -1e100", "1");
    check_sum("'double'", "1e16 1 1e-16", "10000000000000002");
    check_sum("'double'", "1e308 1e308", NULL);
    check_sum("'double'", "Infinity 1", "Infinity");
}

static void check_refusal(const Datasource *datasource, const char *by, const char *message, const char *hint)
{
    g_autoptr(Error) error = NULL;
    assert_null(shape_new(datasource, &(ViewOptions){VIEW_NET, by}, &error));
    assert_int_equal(error->kind, ERROR_USAGE);
    assert_contains(error->message, message);
    assert_contains(error->hint, hint);
}

static void net_refuses_what_it_cannot_sum(G_GNUC_UNUSED void **state)
{
    g_autoptr(Datasource) datasource = datasource_of(ITEMS);
    check_refusal(datasource, "item,plnt", "has no field 'plnt'", "plant");
    check_refusal(datasource, "", "has no field ''", "plant");
    check_refusal(datasource, "quantity", "is a key figure", "plant");
    datasource->key_figures.count = 0;
    check_refusal(datasource, NULL, "no key figures", "latest");
    datasource->images = IMAGES_AFTER;
    check_refusal(datasource, NULL, "images: after", "latest");
}

static void shared_types_are_defined_where_first_kept(G_GNUC_UNUSED void **state)
{
    g_autoptr(Datasource) datasource =
        datasource_of("{'name':'from','type':{'type':'enum','name':'RowKey','symbols':['A']}},"
                      "{'name':'n','type':'int','default':1},{'name':'via','type':['null','RowKey']},"
                      "{'name':'to','type':'shop.RowKey'}");
    g_autoptr(Shape) shape = shape_new(datasource, &(ViewOptions){VIEW_NET, "to, via,to"}, NULL);
    g_autofree char *key = g_strdelimit(g_strdup(structure_text(shape->key_structure)), "\"", '\'');
    assert_string_equal(key, "{'type':'record','name':'shop.RowKey_','fields':["
                             "{'name':'via','type':['null',{'type':'enum','name':'RowKey','symbols':['A']}]},"
                             "{'name':'to','type':'shop.RowKey'}]}");
    g_auto(Buffer) header = {0};
    format_put_header(&(RowFormat){FORMAT_CSV, false, shape->structure}, &header);
    assert_string_equal(text_of(&header), "via,to,n,_mode,_request,_lane,_luw,_row\n");
}

static void the_largest_structure_can_be_requested(G_GNUC_UNUSED void **state)
{
    g_autoptr(Datasource) small = datasource_of(ITEMS ",{'name':'x','type':'int','doc':''}");
    g_autofree char *doc = g_strnfill(SCHEMA_BYTES_MAX - strlen(structure_text(small->row_structure)), 'x');
    g_autofree char *fields = g_strdup_printf(ITEMS ",{'name':'x','type':'int','doc':'%s'}", doc);
    g_autoptr(Datasource) large = datasource_of(fields);
    g_autoptr(Shape) shape = shape_new(large, &(ViewOptions){VIEW_IMAGES, NULL}, NULL);
    uint64_t fingerprint = 0;
    assert_true(strlen(structure_text(shape->structure)) > SCHEMA_BYTES_MAX);
    assert_true(fingerprint_of_schema(structure_text(shape->structure), &fingerprint, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_pass_as_they_come),
        cmocka_unit_test(latest_and_net_match_a_model),
        cmocka_unit_test(sums_are_exact),
        cmocka_unit_test(net_refuses_what_it_cannot_sum),
        cmocka_unit_test(shared_types_are_defined_where_first_kept),
        cmocka_unit_test(the_largest_structure_can_be_requested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
