/* Single quotes in these texts stand for double ones. */
#include "rows.h"

#include "codec/resolver.h"

#define X(type) "{'name':'x','type':" type "}"
#define DECIMAL(precision, scale)                                                                            \
    "{'type':'bytes','logicalType':'decimal','precision':" #precision ",'scale':" #scale "}"
#define PACKED "{'type':'fixed','name':'P','size':8,'logicalType':'decimal','precision':12,'scale':2}"
#define ENUM(symbols) "{'type':'enum','name':'E','symbols':[" symbols "]}"
#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"

enum {
    FIELDS_MAX = 3
};

static Structure *structure_of(const char *fields)
{
    g_autofree char *schema = record_of(fields);
    Structure *structure = structure_parse(slice_of_text(schema), NULL);
    assert_non_null(structure);
    return structure;
}

/* The bytes must be those of a row that was written under `to`, since keys are compared as bytes. */
static void assert_resolves(Resolver *resolver, const Structure *from, const char *const *written,
                            const Structure *to, const char *const *expected)
{
    g_auto(Buffer) old_row = {0};
    g_auto(Buffer) new_row = {0};
    Slice values[FIELDS_MAX];
    row_of(from, written, structure_field_count(from), &old_row, values);
    row_of(to, expected, structure_field_count(to), &new_row, values);
    g_autoptr(Error) error = NULL;
    resolver_use(resolver, slice_of_text(structure_text(from)), &error);
    assert_no_error(error);
    Cursor cursor = cursor_of(buffer_slice(&old_row));
    const Slice *read = resolver_read(resolver, &cursor, NULL);
    assert_non_null(read);
    assert_int_equal(cursor_left(&cursor), 0);
    for (size_t i = 0; i < structure_field_count(to); i++)
        if (!slice_equal(read[i], values[i]))
            fail_msg("field %zu of %s", i, structure_text(to));
}

static void values_are_kept_exactly(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *from, *written[FIELDS_MAX], *to, *expected[FIELDS_MAX];
    } cases[] = {
        {X("'int'"), {"-2147483648"}, X("'long'"), {"-2147483648"}},
        {X("'int'"), {"2147483647"}, X("'double'"), {"2147483647"}},
        {X("'float'"), {"0.1"}, X("'double'"), {"0.100000001490116119384765625"}},
        {X(DECIMAL(4, 2)), {"-99.99"}, X(DECIMAL(9, 2)), {"-99.99"}},
        {X(DECIMAL(4, 2)), {"-99.99"}, X(DECIMAL(38, 36)), {"-99.99"}},
        {X(DECIMAL(4, 2)), {"-1.28"}, X(PACKED), {"-1.28"}},
        {X(PACKED), {"0.01"}, X(DECIMAL(13, 3)), {"0.01"}},
        {X("'string'"), {"a"}, X("['null','string']"), {"a"}},
        {X("['null','int']"), {NULL}, X("['long','null']"), {NULL}},
        {X("['null','int']"), {"5"}, X("['long','null']"), {"5"}},
        {X(ENUM("'A','B','C'")), {"C"}, X(ENUM("'C','D','B','A'")), {"C"}},
        {"{'name':'a','type':'string'}," X("'int'") ",{'name':'b','type':'double'}",
         {"a", "1", "2"},
         X("'int'"),
         {"1"}},
        {X("'int'"), {"1"}, "{'name':'a','type':'string','default':'d'}," X("'int'"), {"d", "1"}},
        {X("'int'"), {"1"}, "{'name':'y','type':'int','aliases':['w','x']}", {"1"}},
        {X("'int'"), {"1"}, "{'name':'y','type':'int','aliases':['x'],'default':9}," X("'int'"), {"9", "1"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Structure) from = structure_of(cases[i].from);
        g_autoptr(Structure) to = structure_of(cases[i].to);
        g_autoptr(Resolver) resolver = resolver_new(to);
        assert_resolves(resolver, from, cases[i].written, to, cases[i].expected);
        assert_resolves(resolver, from, cases[i].written, to, cases[i].expected);
        assert_resolves(resolver, to, cases[i].expected, to, cases[i].expected);
        assert_resolves(resolver, from, cases[i].written, to, cases[i].expected);
    }
}

static void what_could_lose_or_change_a_value_is_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {X("'long'"), X("'int'")},
        {X("'long'"), X("'double'")},
        {X("'int'"), X("'float'")},
        {X("'double'"), X("'float'")},
        {X("'bytes'"), X("'string'")},
        {X("['null','int']"), X("'int'")},
        {X(DECIMAL(9, 2)), X(DECIMAL(8, 2))},
        {X(DECIMAL(9, 2)), X(DECIMAL(9, 3))},
        {X(DECIMAL(9, 2)), X(DECIMAL(12, 1))},
        {X(DECIMAL(9, 2)), X("'bytes'")},
        {X(ENUM("'A','B'")), X(ENUM("'A','C'"))},
        {X(LOGICAL("int", "date")), X("'long'")},
        {X(LOGICAL("long", "timestamp-millis")), X(LOGICAL("long", "timestamp-micros"))},
        {X(LOGICAL("long", "timestamp-millis")), X(LOGICAL("long", "local-timestamp-millis"))},
        {"{'name':'y','type':'int'}", X("'int'")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *from = record_of(cases[i][0]);
        g_autoptr(Structure) to = structure_of(cases[i][1]);
        g_autoptr(Resolver) resolver = resolver_new(to);
        g_autoptr(Error) error = NULL;
        assert_false(resolver_use(resolver, slice_of_text(from), &error));
        assert_int_equal(error->kind, ERROR_REFUSED);
        assert_contains(error->message, "field x: ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_kept_exactly),
        cmocka_unit_test(what_could_lose_or_change_a_value_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
