/* From a program's arguments to an Invocation. */
#include "base/suggest.h"
#include "cli/invocation.h"

static bool hint_help(const Invocation *call, Error **error)
{
    return error_hint(error, "see '%s --help'", call->path);
}

/* Texts are taken as file names, which GLib leaves as bytes in any locale. */
static void add_entries(GOptionContext *context, Invocation *call)
{
    GOptionEntry entries[COMMAND_OPTIONS_MAX + 1] = {0};
    for (size_t i = 0; call->command->options[i].name != NULL; i++) {
        bool flag = call->command->options[i].kind == OPTION_FLAG;
        entries[i] = (GOptionEntry){
            .long_name = call->command->options[i].name,
            .arg = flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
            .arg_data = flag ? (void *)&call->values[i].set : (void *)&call->values[i].texts,
        };
    }
    g_option_context_add_main_entries(context, entries, NULL);
}

/* Parses what follows the name of the current command, which is `words[0]`. */
static bool parse_level(Invocation *call, char **words, Error **error)
{
    g_autofree char *config_path = NULL;
    const GOptionEntry common[] = {
        {"config", 'c', .arg = G_OPTION_ARG_FILENAME, .arg_data = (void *)&config_path},
        {"json", .arg = G_OPTION_ARG_NONE, .arg_data = &call->json},
        {"help", 'h', .arg = G_OPTION_ARG_NONE, .arg_data = &call->help},
        {"version", .arg = G_OPTION_ARG_NONE, .arg_data = &call->version},
        {G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = (void *)&call->arguments},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, call->command->run == NULL);
    g_option_context_add_main_entries(context, common, NULL);
    add_entries(context, call);
    g_auto(GStrv) unparsed = g_strdupv(words);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &unparsed, &cause)) {
        cause->message[0] = g_ascii_tolower(cause->message[0]);
        error_raise(error, ERROR_USAGE, "invalid_option", "{problem}", fact_text("problem", cause->message));
        return hint_help(call, error);
    }
    if (config_path != NULL) {
        g_free(call->config_path);
        call->config_path = g_steal_pointer(&config_path);
    }
    return true;
}

static bool enter_subcommand(Invocation *call, const char *name, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Command *const *command = call->command->subcommands; *command != NULL; command++) {
        if (strcmp((*command)->name, name) == 0) {
            g_autofree char *parent = call->path;
            call->path = g_strconcat(parent, " ", name, NULL);
            call->command = *command;
            return true;
        }
        g_ptr_array_add(names, (char *)(*command)->name);
    }
    if (strcmp(name, "help") == 0) {
        call->help = true;
        return true;
    }
    error_raise(error, ERROR_USAGE, "unknown_subcommand", "{command} has no command '{name}'",
                fact_text("command", call->path), fact_text("name", name));
    return error_suggest(error, name, names);
}

static bool check_arguments(const Invocation *call, Error **error)
{
    const Command *command = call->command;
    size_t given = call->arguments ? g_strv_length(call->arguments) : 0;
    size_t wanted = 0;
    while (command->arguments[wanted].name != NULL)
        wanted++;
    if (given == wanted || (given < wanted && command->arguments[given].name[0] == '['))
        return true;
    if (given < wanted)
        error_raise(error, ERROR_USAGE, "argument_missing", "{command} needs {argument}: {help}",
                    fact_text("command", call->path), fact_text("argument", command->arguments[given].name),
                    fact_text("help", command->arguments[given].help));
    else
        error_raise(error, ERROR_USAGE, "argument_unexpected", "{command} does not expect '{value}'",
                    fact_text("command", call->path), fact_text("value", call->arguments[wanted]));
    return error_hint(error, "for example: %s", command->example);
}

static bool check_options(Invocation *call, Error **error)
{
    for (size_t i = 0; call->command->options[i].name != NULL; i++) {
        const CommandOption *option = &call->command->options[i];
        char **texts = call->values[i].texts;
        if (option->kind != OPTION_TEXTS && texts != NULL && texts[1] != NULL) {
            error_raise(error, ERROR_USAGE, "option_repeated", "--{option} is given twice",
                        fact_text("option", option->name));
            return hint_help(call, error);
        }
        const char *text = texts ? texts[0] : option->otherwise;
        call->values[i].duration_us = -1;
        if (option->kind == OPTION_DURATION && text != NULL &&
            !duration_parse(text, &call->values[i].duration_us, error))
            return error_prefix(error, "--%s", option->name);
    }
    return true;
}

static bool find_command(Invocation *call, char **argv, Error **error)
{
    if (!parse_level(call, argv, error))
        return false;
    while (call->command->run == NULL && call->arguments != NULL) {
        g_auto(GStrv) words = g_steal_pointer(&call->arguments);
        if (!enter_subcommand(call, words[0], error) || !parse_level(call, words, error))
            return false;
    }
    return true;
}

bool invocation_parse(Invocation *call, const Command *root, char **argv, Error **error)
{
    call->command = root;
    call->path = g_strdup(root->name);
    if (!find_command(call, argv, error)) {
        call->json = g_strv_contains((const char *const *)argv, "--json");
        return false;
    }
    if (call->help || call->version)
        return true;
    if (call->command->run == NULL) {
        error_raise(error, ERROR_USAGE, "subcommand_missing", "{command} needs a command",
                    fact_text("command", call->path));
        return hint_help(call, error);
    }
    return check_arguments(call, error) && check_options(call, error);
}
