#include "cli/invocation.h"
#include "unit.h"

static bool do_nothing(G_GNUC_UNUSED Invocation *call, G_GNUC_UNUSED Error **error)
{
    return true;
}

static const Command leaf = {
    .name = "accept",
    .arguments = {{"FILE", "a file"}},
    .options = {{"all", OPTION_FLAG, .help = ""},
                {"tid", OPTION_TEXT, "TID", .help = ""},
                {"select", OPTION_TEXTS, "FIELD", .help = ""},
                {"timeout", OPTION_DURATION, "DURATION", "10m", ""}},
    .example = "deltaq lanes accept f",
    .run = do_nothing,
};
static const Command group = {.name = "lanes", .subcommands = {&leaf}};
static const Command root = {.name = "deltaq", .subcommands = {&group}};

static bool parse(Invocation *call, const char *line, Error **error)
{
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);
    return invocation_parse(call, &root, argv, error);
}

static void options_go_anywhere_after_their_command(G_GNUC_UNUSED void **state)
{
    g_auto(Invocation) call = {0};
    assert_true(
        parse(&call, "deltaq -c a lanes --json accept --select x - --tid=Zoë --all --select y -c b", NULL));
    assert_string_equal(call.config_path, "b");
    assert_true(invocation_json(&call));
    assert_string_equal(invocation_argument(&call, "FILE"), "-");
    assert_true(invocation_flag(&call, "all"));
    assert_string_equal(invocation_text(&call, "tid"), "Zoë");
    assert_string_equal(invocation_texts(&call, "select")[1], "y");
}

static void absent_options_take_their_defaults(G_GNUC_UNUSED void **state)
{
    g_auto(Invocation) call = {0};
    assert_true(parse(&call, "deltaq --config a lanes accept -- --json", NULL));
    assert_string_equal(call.config_path, "a");
    assert_false(invocation_json(&call));
    assert_string_equal(invocation_argument(&call, "FILE"), "--json");
    assert_null(invocation_text(&call, "tid"));
    assert_null(invocation_texts(&call, "select")[0]);
    assert_int_equal(invocation_duration_us(&call, "timeout"), 10 * MINUTE_US);
}

static void help_needs_no_arguments(G_GNUC_UNUSED void **state)
{
    const char *lines[] = {"deltaq lanes accept --help", "deltaq -h lanes accept",
                           "deltaq help lanes accept"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_auto(Invocation) call = {0};
        assert_true(parse(&call, lines[i], NULL));
        assert_true(call.help);
        assert_string_equal(call.path, "deltaq lanes accept");
    }
}

static void wrong_calls_get_a_hint(G_GNUC_UNUSED void **state)
{
    const char *cases[][3] = {
        {"deltaq --json", "needs a command", "deltaq --help"},
        {"deltaq lnaes --json", "no command 'lnaes'", "did you mean 'lanes'?"},
        {"deltaq lanes accept --json", "needs FILE", "deltaq lanes accept f"},
        {"deltaq lanes accept f g --json", "does not expect 'g'", "deltaq lanes accept f"},
        {"deltaq lanes accept f --al --json", "unknown option --al", "deltaq lanes accept --help"},
        {"deltaq lanes accept f --json --tid", "missing argument for --tid", "--help"},
        {"deltaq lanes accept f --tid 1 --tid 2 --json", "--tid is given twice", "--help"},
        {"deltaq lanes accept f --timeout 5 --json", "--timeout: '5' is not a duration", "30s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Invocation) call = {0};
        g_autoptr(Error) error = NULL;
        assert_false(parse(&call, cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
        assert_contains(error->hint, cases[i][2]);
        assert_int_equal(error_exit_code(error), 2);
        assert_true(call.json);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_go_anywhere_after_their_command),
        cmocka_unit_test(absent_options_take_their_defaults),
        cmocka_unit_test(help_needs_no_arguments),
        cmocka_unit_test(wrong_calls_get_a_hint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
