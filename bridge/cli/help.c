#include "cli/help.h"

#define LINE_CHARS 80
#define LABEL_CHARS 24

/* Goes on from `column`, and starts further lines there too. */
static void put_wrapped(GString *out, const char *text, int column)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int at = column;
    for (char **word = words; *word != NULL; word++) {
        int size = (int)strlen(*word);
        if (at > column && at + 1 + size > LINE_CHARS) {
            g_string_append_printf(out, "\n%*s", column, "");
            at = column;
        }
        g_string_append_printf(out, "%s%s", at > column ? " " : "", *word);
        at += size + (at > column);
    }
    g_string_append_c(out, '\n');
}

static void put_entry(GString *out, const char *label, const char *help)
{
    g_string_append_printf(out, "  %-*s  ", LABEL_CHARS - 4, label);
    put_wrapped(out, help, LABEL_CHARS);
}

char *help_about(const Command *command)
{
    g_autofree char *sentence =
        g_strdup_printf("%c%s.", g_ascii_toupper(command->summary[0]), command->summary + 1);
    return g_strjoin(" ", sentence, command->details, NULL);
}

char *help_usage(const Command *command, const char *path)
{
    GString *out = g_string_new(path);
    g_string_append(out, command->run ? "" : " COMMAND");
    for (const CommandArgument *argument = command->arguments; argument->name != NULL; argument++)
        g_string_append_printf(out, " %s", argument->name);
    g_string_append(out, " [OPTION...]");
    return g_string_free(out, FALSE);
}

static void put_usage(GString *out, const Command *command, const char *path)
{
    g_autofree char *usage = help_usage(command, path), *about = help_about(command);
    g_string_append_printf(out, "Usage: %s\n\n", usage);
    put_wrapped(out, about, 0);
}

static void put_operands(GString *out, const Command *command)
{
    if (command->subcommands[0] != NULL)
        g_string_append(out, "\nCommands:\n");
    for (const Command *const *child = command->subcommands; *child != NULL; child++)
        put_entry(out, (*child)->name, (*child)->summary);
    if (command->arguments[0].name != NULL)
        g_string_append(out, "\nArguments:\n");
    for (const CommandArgument *argument = command->arguments; argument->name != NULL; argument++)
        put_entry(out, argument->name, argument->help);
}

void help_each_option(const Command *command, HelpPut *put, GString *out)
{
    for (const CommandOption *option = command->options; option->name != NULL; option++) {
        g_autofree char *label = g_strjoin(" ", option->name, option->value_name, NULL);
        g_autofree char *dashed = g_strconcat("--", label, option->kind == OPTION_TEXTS ? "..." : "", NULL);
        g_autofree char *help = option->otherwise
                                    ? g_strdup_printf("%s (default: %s)", option->help, option->otherwise)
                                    : g_strdup(option->help);
        put(out, dashed, help);
    }
}

void help_each_common_option(const Command *command, HelpPut *put, GString *out)
{
    if (!command->unconfigured)
        put(out, "-c, --config FILE", "the configuration (default: $DELTAQ_CONFIG, else ./deltaq.yaml)");
    put(out, "--json", "print one JSON object");
    put(out, "-h, --help", "print this help");
    put(out, "--version", "print the version");
}

char *help_text(const Command *command, const char *path)
{
    GString *out = g_string_new(NULL);
    put_usage(out, command, path);
    put_operands(out, command);
    g_string_append(out, "\nOptions:\n");
    help_each_option(command, put_entry, out);
    help_each_common_option(command, put_entry, out);
    const Command *leaf = command;
    while (leaf->run == NULL)
        leaf = leaf->subcommands[0];
    g_string_append_printf(out, "\nExample:\n  %s\n", leaf->example);
    return g_string_free(out, FALSE);
}
