/* `manual`: the command tree as a man page. */
#include <stdio.h>

#include "cli/help.h"
#include "cli/tree.h"

static const char CLOSING[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B DELTAQ_CONFIG\nThe configuration, unless \\fB\\-\\-config\\fR names one.\n"
    ".TP\n.B TMPDIR\nWhere requests and postings are spooled.\n"
    ".SH EXIT STATUS\n"
    ".TP\n0\ndone\n"
    ".TP\n1\nfailed\n"
    ".TP\n2\nwrong call or configuration\n"
    ".TP\n3\nrefused in this state\n"
    ".TP\n4\nfound an inconsistency\n"
    ".SH SEE ALSO\n"
    "The whole manual is in \\fIshare/doc/deltaq\\fR, and an example in \\fIshare/deltaq/example\\fR,\n"
    "under the prefix of the installation.\n";

/* One line of text after `requests`. What roff would take for a request, or typeset, is escaped. */
static void put_line(GString *out, const char *requests, const char *text)
{
    g_string_append_printf(out, "%s\\&", requests);
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '-')
            g_string_append(out, "\\-");
        else if (character == '\\')
            g_string_append(out, "\\e");
        else if (character == '\'')
            g_string_append(out, "\\(aq");
        else if (character == '"')
            g_string_append(out, "\\(dq");
        else if (character > 0x7f)
            g_string_append_printf(out, "\\[u%04X]", character);
        else
            g_string_append_c(out, *at);
    }
    g_string_append_c(out, '\n');
}

static void put_entry(GString *out, const char *label, const char *help)
{
    put_line(out, ".TP\n.B ", label);
    put_line(out, "", help);
}

static void put_command(GString *out, const Command *command, const char *path)
{
    g_autofree char *usage = help_usage(command, path), *about = help_about(command);
    put_line(out, ".SS ", usage);
    put_line(out, "", about);
    for (const CommandArgument *argument = command->arguments; argument->name != NULL; argument++)
        put_entry(out, argument->name, argument->help);
    help_each_option(command, put_entry, out);
    if (command->example != NULL) {
        put_line(out, ".PP\nExample:\n.RS\n", command->example);
        g_string_append(out, ".RE\n");
    }
}

static void put_subcommands(GString *out, const Command *group, const char *path)
{
    for (const Command *const *child = group->subcommands; *child != NULL; child++) {
        g_autofree char *child_path = g_strconcat(path, " ", (*child)->name, NULL);
        put_command(out, *child, child_path);
        put_subcommands(out, *child, child_path);
    }
}

static bool manual(Invocation *call, G_GNUC_UNUSED Error **error)
{
    /* Hyphenation would break the names of options. */
    g_autoptr(GString) out = g_string_new(".TH DELTAQ 1 \"\" \"deltaq " DELTAQ_VERSION "\"\n.nh\n.ad l\n");
    g_autofree char *usage = help_usage(&root_command, root_command.name);
    put_line(out, ".SH NAME\ndeltaq \\- ", root_command.summary);
    put_line(out, ".SH SYNOPSIS\n", usage);
    g_string_append(out, ".SH OPTIONS\nEvery command takes these, before or after its name.\n");
    help_each_common_option(&root_command, put_entry, out);
    g_string_append(out, ".SH COMMANDS\n");
    put_subcommands(out, &root_command, root_command.name);
    g_string_append(out, CLOSING);
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss}", "manual", out->str));
    else
        fputs(out->str, stdout);
    return true;
}

const Command manual_command = {
    .name = "manual",
    .summary = "print the man page",
    .example = "deltaq manual | man -l -",
    .unconfigured = true,
    .run = manual,
};
