#include "cli/candidates.h"
#include "cli/tree.h"
#include "unit.h"

#define EXAMPLE "deploy/example/deltaq.yaml"

static void assert_candidates(const char *line, const char *expected)
{
    g_auto(GStrv) words = candidates_for(&root_command, line);
    g_autofree char *joined = g_strjoinv(" ", words);
    assert_string_equal(joined, expected);
}

static void commands_and_options_come_from_the_tree(G_GNUC_UNUSED void **state)
{
    assert_candidates("deltaq req", "request requests");
    assert_candidates("deltaq --json -c held init ", "list delete");
    assert_candidates("deltaq request x --rep", "--repeat");
    assert_candidates("deltaq manual -", "--json --help --version");
}

static void choices_follow_an_option_in_both_spellings(G_GNUC_UNUSED void **state)
{
    assert_candidates("deltaq request x --as ", "images latest net");
    assert_candidates("deltaq request x --as=l", "--as=latest");
    assert_candidates("deltaq completion ", "bash zsh fish");
}

static void names_come_from_the_configuration(G_GNUC_UNUSED void **state)
{
    assert_candidates("deltaq -c '" EXAMPLE "' run ", "orders");
    assert_candidates("deltaq request --config=" EXAMPLE " --repeat --as net ", "orders order_item");
    assert_candidates("deltaq -c " EXAMPLE " post orders --datasource ", "order_item");
    assert_candidates("deltaq -c " EXAMPLE " run orders ", "");
    assert_candidates("deltaq -c missing.yaml run ", "");
}

static void odd_lines_have_no_candidates(G_GNUC_UNUSED void **state)
{
    const char *lines[] = {"",
                           "deltaq",
                           "deltaq nothing ",
                           "deltaq run 'open",
                           "deltaq run a b c d e f ",
                           "deltaq request --repeat=",
                           "deltaq run --unknown=",
                           "deltaq -c "};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_candidates(lines[i], "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_and_options_come_from_the_tree),
        cmocka_unit_test(choices_follow_an_option_in_both_spellings),
        cmocka_unit_test(names_come_from_the_configuration),
        cmocka_unit_test(odd_lines_have_no_candidates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
