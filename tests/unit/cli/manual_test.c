#include "cli/help.h"
#include "cli/invocation.h"
#include "cli/tree.h"
#include "generated.h"

static void assert_example_calls(const Command *command)
{
    g_autofree char *line = g_strndup(command->example, strcspn(command->example, "|<>"));
    g_auto(GStrv) argv = NULL;
    assert_true(g_shell_parse_argv(line, NULL, &argv, NULL));
    g_auto(Invocation) call = {0};
    g_autoptr(Error) error = NULL;
    invocation_parse(&call, &root_command, argv, &error);
    assert_no_error(error);
    assert_ptr_equal(call.command, command);
}

/* A bar would end the cell, even between backticks. */
static void put_row_start(GString *out, const char *label, const char *help)
{
    g_autoptr(GString) cell = g_string_new(label);
    g_string_replace(cell, "|", "\\|", 0);
    g_string_append_printf(out, "| `%s` | %s", cell->str, help);
}

static void put_operands(GString *out, const Command *command)
{
    if (command->arguments[0].name != NULL || command->options[0].name != NULL)
        g_string_append(out, "\n| Takes | Meaning |\n|---|---|\n");
    for (const CommandArgument *argument = command->arguments; argument->name != NULL; argument++) {
        put_row_start(out, argument->name, argument->help);
        g_string_append(out, " |\n");
    }
    for (const CommandOption *option = command->options; option->name != NULL; option++) {
        g_autofree char *flag = g_strconcat("--", option->name, NULL);
        g_autofree char *label = g_strjoin(" ", flag, option->value_name, NULL);
        put_row_start(out, label, option->help);
        if (option->otherwise != NULL)
            g_string_append_printf(out, " (default `%s`)", option->otherwise);
        g_string_append(out, " |\n");
    }
}

static void put_command(GString *out, const Command *command, const char *path)
{
    for (const Command *const *child = command->subcommands; *child != NULL; child++) {
        g_autofree char *child_path = g_strconcat(path, " ", (*child)->name, NULL);
        put_command(out, *child, child_path);
    }
    if (command->run == NULL)
        return;
    assert_example_calls(command);
    g_autofree char *about = help_about(command);
    g_string_append_printf(out, "\n## %s\n\n%s\n", path, about);
    put_operands(out, command);
    g_string_append_printf(out, "\n```sh\n%s\n```\n", command->example);
}

static void the_manual_has_every_command_with_a_valid_example(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) out = g_string_new(NULL);
    put_command(out, &root_command, root_command.name);
    assert_generated("docs/commands.md", out->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_has_every_command_with_a_valid_example)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
