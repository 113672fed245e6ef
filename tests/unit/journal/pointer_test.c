#include "journal/pointer.h"

#include "unit.h"

static GPtrArray *two_pointers(void)
{
    GPtrArray *pointers = wire_list_new(&pointer_item);
    Pointer *items = pointer_new("sales_item", "q1Zl-2aXTe");
    pointer_set_edge(items, 0, (Edge){3, 40, 42});
    pointer_set_edge(items, 2, (Edge){(int64_t)1 << 48, INT64_MAX - 1, INT64_MAX});
    g_ptr_array_add(pointers, items);
    g_ptr_array_add(pointers, pointer_new("sales_header", ""));
    return pointers;
}

static void assert_edge(Edge edge, Edge expected)
{
    assert_memory_equal(&edge, &expected, sizeof edge);
}

static void assert_unreadable(const char *text, ErrorKind kind)
{
    g_autoptr(Error) error = NULL;
    assert_null(pointers_parse("retail", text, &error));
    assert_int_equal(error->kind, kind);
}

static void a_text_gives_its_pointers_back_even_with_blanks_around_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) pointers = two_pointers();
    g_autofree char *text = pointers_text("retail", pointers);
    g_autofree char *padded = g_strconcat(" ", text, "\r\n", NULL);
    g_autoptr(GPtrArray) parsed = pointers_parse("retail", padded, NULL);
    assert_non_null(parsed);
    const Pointer *items = pointers_find(parsed, "sales_item");
    assert_string_equal(items->topic_id, "q1Zl-2aXTe");
    for (int32_t lane = 0; lane < 4; lane++)
        assert_edge(pointer_edge(items, lane), pointer_edge(pointers->pdata[0], lane));
    assert_non_null(pointers_find(parsed, "sales_header"));
    assert_null(pointers_find(parsed, "sales"));
}

static void a_text_needs_no_quoting(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) pointers = two_pointers();
    for (int64_t luw = 0; luw < 500; luw++) {
        pointer_set_edge(pointers->pdata[0], 0, (Edge){luw, luw * luw, luw * luw * luw});
        g_autofree char *text = pointers_text("retail", pointers);
        assert_int_equal(strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"), strlen(text));
        g_autoptr(GPtrArray) parsed = pointers_parse("retail", text, NULL);
        assert_non_null(parsed);
    }
}

static void a_text_that_is_cut_short_or_changed_anywhere_is_no_pointer(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) pointers = two_pointers();
    g_autofree char *text = pointers_text("retail", pointers);
    for (size_t i = 0; text[i] != '\0'; i++) {
        g_autofree char *start = g_strndup(text, i);
        assert_unreadable(start, ERROR_USAGE);
        g_autofree char *changed = g_strdup(text);
        for (const char *other = "AQgw_9=/ \xff"; *other != '\0'; other++) {
            changed[i] = *other;
            if (*other != text[i])
                assert_unreadable(changed, ERROR_USAGE);
        }
    }
}

static void the_text_of_another_bridge_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) pointers = two_pointers();
    g_autofree char *text = pointers_text("staging", pointers);
    assert_unreadable(text, ERROR_REFUSED);
}

static void a_lane_that_a_pointer_does_not_know_is_at_its_start(G_GNUC_UNUSED void **state)
{
    g_autoptr(Pointer) from = pointer_new("sales_item", "");
    pointer_set_edge(from, 0, (Edge){5, 8, 9});
    g_autoptr(Pointer) to = pointer_copy(from);
    pointer_set_edge(to, 0, (Edge){3, 4, 5});
    pointer_set_edge(to, 2, (Edge){7, 12, 13});
    assert_edge(pointer_edge(to, 1), EDGE_AT_START);
    assert_edge(pointer_edge(from, 2), EDGE_AT_START);
    assert_int_equal(pointer_luws_between(from, to), 7);
    assert_int_equal(pointer_luws_between(to, from), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_gives_its_pointers_back_even_with_blanks_around_it),
        cmocka_unit_test(a_text_needs_no_quoting),
        cmocka_unit_test(a_text_that_is_cut_short_or_changed_anywhere_is_no_pointer),
        cmocka_unit_test(the_text_of_another_bridge_is_refused),
        cmocka_unit_test(a_lane_that_a_pointer_does_not_know_is_at_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
