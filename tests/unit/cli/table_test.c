#include "cli/table.h"
#include "unit.h"

static void cells_align_by_their_width_on_screen_and_are_harmless(G_GNUC_UNUSED void **state)
{
    g_autoptr(Table) table = table_new("NAME", ">ROWS", "NOTE", NULL);
    const char *cells[] = {"東京都", "7", "a\nb\033[2J\xc2\x9b", "Zoë", "12345", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add(table, "%s", cells[i]);
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    table_print(table, out);
    fclose(out);
    assert_int_equal(table_rows(table), 2);
    assert_string_equal(text, "NAME     ROWS  NOTE\n"
                              "東京都      7  a\\nb\\x1b[2J\\u009b\n"
                              "Zoë     12345\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_align_by_their_width_on_screen_and_are_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
