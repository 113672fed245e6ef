/* Single quotes in these texts stand for double ones. A field whose name starts with k is part of the key,
 * one with n is a key figure. */
#include "rows.h"

#include "journal/versions.h"

#define FIELD(name, type) ",{'name':'" name "','type':" type "}"
#define X(type) FIELD("x", type)
#define DECIMAL(precision, scale)                                                                            \
    "{'type':'bytes','logicalType':'decimal','precision':" #precision ",'scale':" #scale "}"

enum {
    STEPS_MAX = 3
};

static Application *application_of(const char *fields)
{
    g_autofree char *all = g_strconcat("{'name':'k','type':'int'}", fields, NULL);
    g_autofree char *schema = record_of(all);
    Datasource *datasource = datasource_new("d", slice_of_text(schema), NULL);
    assert_non_null(datasource);
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++) {
        char initial = *structure_field_name(datasource->structure, i);
        if (initial == 'k' || initial == 'n')
            field_list_add(initial == 'k' ? &datasource->key : &datasource->key_figures, i);
    }
    Application *application = application_new("a");
    g_ptr_array_add(application->datasources, datasource);
    return application;
}

static void add(Versions **versions, const char *fields, const GPtrArray *barriers)
{
    g_autoptr(Application) application = application_of(fields);
    versions_add(*versions, application, barriers, 0);
    assert_true(versions_end_with(*versions, application));
}

static void assert_verdict(const Versions *versions, const Application *application, Encoding encoding,
                           bool compatible, const char *expected)
{
    g_autoptr(GPtrArray) differences =
        versions_compare(versions, versions->list->len, application->datasources, NULL, encoding);
    const Difference *breach = differences_breach(differences, NULL);
    assert_int_not_equal(differences->len, 0);
    g_autofree char *text = difference_text(breach ? breach : differences->pdata[0]);
    assert_contains(text, expected);
    assert_int_equal(breach == NULL, compatible);
}

static void each_kind_of_change_has_its_verdict(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *steps[STEPS_MAX + 1];
        bool compatible;
        const char *text;
        Encoding encoding;
    } cases[] = {
        {{"", X("'int','default':1")}, true, "d.x: is added with a default", ENCODING_JSON},
        {{"", FIELD("n", "'int','default':0")}, true, "is added with a default", ENCODING_JSON},
        {{X("'int'"), ""}, true, "d.x: is dropped", ENCODING_JSON},
        {{FIELD("n", "'int'"), FIELD("n", "'long'")}, true, "widened from int to long", ENCODING_JSON},
        {{X(DECIMAL(9, 2)), X(DECIMAL(10, 3))}, true, "to decimal(10,3)", ENCODING_JSON},
        {{X(DECIMAL(9, 2)), X(DECIMAL(10, 2))}, true, "to decimal(10,2)", ENCODING_AVRO},
        {{X("'int'"), FIELD("y", "'int','aliases':['x']")}, true, "d.y: is renamed from x", ENCODING_JSON},
        {{X("'int','default':1"), X("'int','default':2")}, true, "has another default", ENCODING_JSON},
        {{X("'int'"), X("'int','doc':'x'")}, true, "annotations", ENCODING_JSON},
        {{"", X("'int'")}, false, "d.x: is added without a default", ENCODING_JSON},
        {{"", FIELD("n", "'int','default':1")}, false, "neither zero nor null", ENCODING_JSON},
        {{"", FIELD("k2", "'int','default':1")}, false, "the key changes from [k] to [k, k2]", ENCODING_JSON},
        {{FIELD("k2", "'int'"), ""}, false, "is dropped, but is part of the key", ENCODING_JSON},
        {{FIELD("n", "'int'"), ""}, false, "is dropped, but is a key figure", ENCODING_JSON},
        {{X("'int'"), FIELD("n", "'int','aliases':['x']")}, false, "becomes a key figure", ENCODING_JSON},
        {{FIELD("n", "'int'"), X("'int','aliases':['n']")}, false, "stops being a key figure", ENCODING_JSON},
        {{X("'long'"), X("'int'")}, false, "long cannot be converted exactly to int", ENCODING_JSON},
        {{X(DECIMAL(9, 2)), X(DECIMAL(10, 3))}, false, "changes its scale", ENCODING_AVRO},
        {{X("'int'"), "", X("'string','default':''")},
         false,
         "d.x: was dropped and comes back",
         ENCODING_JSON},
        {{"", X("'int','default':1"), X("'int','default':2")}, false, "changes the default", ENCODING_JSON},
        {{X("'int'"), FIELD("y", "'int','aliases':['x']"), FIELD("y", "'int','default':0")},
         false,
         "needs the aliases",
         ENCODING_JSON},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Versions) versions = versions_new();
        const char *const *step = cases[i].steps;
        for (; step[1] != NULL; step++)
            add(&versions, *step, NULL);
        g_autoptr(Application) application = application_of(*step);
        assert_false(versions_end_with(versions, application));
        assert_verdict(versions, application, cases[i].encoding, cases[i].compatible, cases[i].text);
    }
}

static void images_are_part_of_a_version(G_GNUC_UNUSED void **state)
{
    g_autoptr(Versions) versions = versions_new();
    add(&versions, "", NULL);
    g_autoptr(Application) application = application_of("");
    ((Datasource *)application->datasources->pdata[0])->images = IMAGES_AFTER;
    assert_false(versions_end_with(versions, application));
    assert_verdict(versions, application, ENCODING_JSON, false, "d: `images` changes");
}

static void a_barrier_ends_the_claims_of_earlier_versions(G_GNUC_UNUSED void **state)
{
    g_autoptr(Versions) versions = versions_new();
    g_autoptr(GPtrArray) barriers = wire_list_new(&pointer_item);
    g_ptr_array_add(barriers, pointer_new("d", "topic"));
    add(&versions, X("'string'"), NULL);
    assert_null(versions_barrier(versions, "d"));
    add(&versions, X("'int'"), barriers);
    add(&versions, X("'long'"), NULL);
    assert_string_equal(versions_barrier(versions, "d")->topic_id, "topic");
    g_autoptr(GPtrArray) in_use = versions_in_use(versions);
    assert_int_equal(in_use->len, 1);
    g_autoptr(Application) application = application_of(X("['null','long']"));
    assert_verdict(versions, application, ENCODING_JSON, true, "from long to nullable long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_change_has_its_verdict),
        cmocka_unit_test(images_are_part_of_a_version),
        cmocka_unit_test(a_barrier_ends_the_claims_of_earlier_versions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
