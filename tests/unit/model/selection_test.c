#include "model/selection.h"
#include "rows.h"

#define DECIMAL "{'type':'bytes','logicalType':'decimal','precision':9,'scale':2}"
#define DATE "{'type':'int','logicalType':'date'}"
#define TIMESTAMP "{'type':'long','logicalType':'timestamp-micros'}"
#define ENUM "{'type':'enum','name':'Unit','symbols':['M','EA','KG']}"
#define DURATION "{'type':'fixed','name':'Span','size':12,'logicalType':'duration'}"

/* The key `id`, and a field `x` of this type. */
static Datasource *datasource_of(const char *type)
{
    g_autofree char *fields = g_strdup_printf("{'name':'id','type':'int'},{'name':'x','type':%s}", type);
    g_autofree char *schema = record_of(fields);
    Datasource *datasource = datasource_new("items", slice_of_text(schema), NULL);
    field_list_add(&datasource->key, 0);
    return datasource;
}

/* `conditions` have blanks between them. */
static Selection *parse(const Datasource *datasource, const char *conditions, Error **error)
{
    g_auto(GStrv) parts = g_strsplit(conditions, " ", -1);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (char **part = parts; *part != NULL; part++)
        g_ptr_array_add(list, *part);
    return selection_parse(datasource, list, error);
}

static bool matches(const Datasource *datasource, const char *conditions, const char *x, bool negated)
{
    g_autoptr(Error) error = NULL;
    g_autoptr(Selection) selection = parse(datasource, conditions, &error);
    assert_no_error(error);
    g_auto(Buffer) bytes = {0};
    Slice values[2];
    row_of(datasource->structure, (const char *[]){"1", x}, 2, &bytes, values);
    return selection_matches(selection, values, negated);
}

static void values_compare_by_type(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *type, *conditions, *inside, *outside;
    } cases[] = {
        {"'int'", "x=9..10", "10", "100"},
        {"'int'", "x=007", "7", "-7"},
        {"'long'", "x=..-3", "-9223372036854775808", "-2"},
        {"'int'", "x=1 x=5.. id=1", "6", "2"},
        {DECIMAL, "x=1.5", "1.50", "15"},
        {DECIMAL, "x=-2..1.28", "-1.29", "1.29"},
        {"'double'", "x=-1.5..-0.5", "-1", "-2"},
        {"'double'", "x=0", "-0.0", "5e-324"},
        {"'double'", "x=0..", "Infinity", "NaN"},
        {"'double'", "x=NaN", "NaN", "0"},
        {"'float'", "x=..0.1", "0.1", "0.10000001"},
        {"'boolean'", "x=true", "true", "false"},
        {"'string'", "x=10..9", "100", "90"},
        {"'string'", "x=z..", "ä", "Z"},
        {"'string'", "x=", "", "a"},
        {"'string'", "x=a=b", "a=b", "a"},
        {"'string'", "x=a\\..c", "a..c", "b"},
        {"'string'", "x=a\\b\\\\..a\\c", "a\\b\\", "a\\b"},
        {"['null','string']", "x=", NULL, ""},
        {"['int','null']", "x=..5", "0", NULL},
        {ENUM, "x=EA..KG", "KG", "M"},
        {DATE, "x=1969-12-31..1970-01-02", "1970-01-01", "1969-12-30"},
        {TIMESTAMP, "x=2026-03-01", "2026-03-01T23:59:59.999999Z", "2026-03-02T00:00:00Z"},
        {TIMESTAMP, "x=1969-03-01..", "1969-03-01T00:00:00Z", "1969-02-28T23:59:59.999999Z"},
        {TIMESTAMP, "x=2026-03-01T12:00:00Z..2026-03-01", "2026-03-01T23:00:00Z", "2026-03-01T11:00:00Z"},
        {TIMESTAMP, "x=2026-03-01T01:00:00+01:00", "2026-03-01T00:00:00Z", "2026-03-01T01:00:00Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Datasource) datasource = datasource_of(cases[i].type);
        if (!matches(datasource, cases[i].conditions, cases[i].inside, false) ||
            matches(datasource, cases[i].conditions, cases[i].outside, false))
            fail_msg("%s on %s", cases[i].conditions, cases[i].type);
    }
}

static void only_key_figures_lose_their_negation(G_GNUC_UNUSED void **state)
{
    static const char *const types[] = {"'int'", "'double'", "['null'," DECIMAL "]"};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autoptr(Datasource) datasource = datasource_of(types[i]);
        assert_true(matches(datasource, "x=2..4", "3", true));
        field_list_add(&datasource->key_figures, 1);
        assert_true(matches(datasource, "x=2..4 id=1", "-3", true));
        assert_false(matches(datasource, "x=2..4", "3", true));
    }
}

static void assert_refused(const Datasource *datasource, const char *condition, const char *part)
{
    g_autoptr(Error) error = NULL;
    assert_null(parse(datasource, condition, &error));
    assert_int_equal(error->kind, ERROR_USAGE);
    g_autofree char *said = g_strjoin("; ", error->message, error->hint, NULL);
    assert_contains(said, part);
}

static void wrong_conditions_are_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"'int'", "x", "FIELD=VALUE"},
        {"'int'", "ID=1", "did you mean 'id'?"},
        {"'int'", "_mode=NEW", "has no field '_mode'"},
        {"'int'", "x=5..4", "the selection x=5..4: '5' is above '4'"},
        {"'int'", "x=..", "neither end"},
        {"'int'", "x=1..2..3", "only two ends"},
        {"'int'", "x=", "is not an integer"},
        {"'int'", "x=1..2147483648", "out of range"},
        {"'string'", "x=9..10", "by their bytes"},
        {"'string'", "x=\xff", "not UTF-8"},
        {"'double'", "x=1..NaN", "no order"},
        {DURATION, "x=P1D..", "no order"},
        {DECIMAL, "x=1.005", "decimal places"},
        {ENUM, "x=L", "not a symbol"},
        {DATE, "x=2026-02-30", "not a valid date"},
        {"{'type':'long','logicalType':'timestamp-nanos'}", "x=9999-01-01", "out of range"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Datasource) datasource = datasource_of(cases[i][0]);
        assert_refused(datasource, cases[i][1], cases[i][2]);
    }
}

static void after_images_are_selected_by_key_only(G_GNUC_UNUSED void **state)
{
    g_autoptr(Datasource) datasource = datasource_of("'int'");
    datasource->images = IMAGES_AFTER;
    assert_refused(datasource, "x=1", "only key fields");
    assert_true(matches(datasource, "id=1", "0", false));
}

/* Up to three conditions, with ends from 1 to 4. */
static Selection *random_selection(const Datasource *datasource, GRand *random)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int count = g_rand_int_range(random, 0, 4);
    for (int i = 0; i < count; i++) {
        bool x = g_rand_boolean(random);
        int low = g_rand_int_range(random, 0, 5), high = g_rand_int_range(random, low, 6) % 5;
        g_string_append(text, x ? " x=" : " id=");
        if (low > 0 || high > 0)
            g_string_append_printf(text, "%.0d..%.0d", low, high); /* zero as an open end */
        else if (!x)
            g_string_append(text, "2");
    }
    Selection *selection = parse(datasource, g_strchug(text->str), NULL);
    assert_int_equal(selection_is_all(selection), count == 0);
    return selection;
}

static bool share_a_row(const Datasource *datasource, const Selection *a, const Selection *b)
{
    static const char *const texts[] = {"0", "1", "2", "3", "4", "5", NULL};
    g_auto(Buffer) bytes = {0};
    Slice values[2];
    for (size_t id = 0; texts[id] != NULL; id++) {
        for (size_t x = 0; x < G_N_ELEMENTS(texts); x++) {
            row_of(datasource->structure, (const char *[]){texts[id], texts[x]}, 2, &bytes, values);
            if (selection_matches(a, values, false) && selection_matches(b, values, false))
                return true;
        }
    }
    return false;
}

static void selections_overlap_if_a_row_is_in_both(G_GNUC_UNUSED void **state)
{
    g_autoptr(Datasource) datasource = datasource_of("['null','int']");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int disjoint = 0;
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Selection) a = random_selection(datasource, random);
        g_autoptr(Selection) b = random_selection(datasource, random);
        assert_int_equal(selection_overlaps(a, b), share_a_row(datasource, a, b));
        disjoint += !selection_overlaps(a, b);
    }
    assert_in_range(disjoint, 100, 1900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_compare_by_type),
        cmocka_unit_test(only_key_figures_lose_their_negation),
        cmocka_unit_test(wrong_conditions_are_refused),
        cmocka_unit_test(after_images_are_selected_by_key_only),
        cmocka_unit_test(selections_overlap_if_a_row_is_in_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
