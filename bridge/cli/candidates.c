#include "cli/candidates.h"

#include "cli/dispatch.h"

/* Where the finished words of a line lead. */
typedef struct {
    const Command *command;
    size_t arguments;
    const CommandOption *awaited; /* the option whose value comes next */
    const char *config_path;
} Place;

static const CommandOption CONFIG_OPTION = {"config", OPTION_TEXT, .value_name = "FILE"};

/* `word` may go on with "=VALUE". */
static const CommandOption *find_option(const Command *command, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    if (strcmp(name, "-c") == 0 || strcmp(name, "--config") == 0)
        return &CONFIG_OPTION;
    for (const CommandOption *option = command->options; option->name != NULL; option++)
        if (g_str_has_prefix(name, "--") && strcmp(name + 2, option->name) == 0)
            return option;
    return NULL;
}

static void pass_value(Place *place, const char *value)
{
    if (place->awaited == &CONFIG_OPTION)
        place->config_path = value;
    place->awaited = NULL;
}

/* False after a command that does not exist. */
static bool pass_word(Place *place, const char *word)
{
    if (place->awaited != NULL) {
        pass_value(place, word);
    } else if (word[0] == '-' && word[1] != '\0') {
        const CommandOption *option = find_option(place->command, word);
        place->awaited = option != NULL && option->kind != OPTION_FLAG ? option : NULL;
        if (strchr(word, '=') != NULL)
            pass_value(place, strchr(word, '=') + 1);
    } else if (place->command->run != NULL) {
        place->arguments = MIN(place->arguments + 1, COMMAND_ARGUMENTS_MAX);
    } else {
        const Command *const *child = place->command->subcommands;
        while (*child != NULL && strcmp((*child)->name, word) != 0)
            child++;
        place->command = *child;
    }
    return place->command != NULL;
}

static void add_configured(GPtrArray *words, const Place *place, bool applications, bool datasources)
{
    g_autoptr(Error) error = NULL;
    g_autoptr(Config) config =
        config_load(dispatch_config_path(place->config_path), kafka_check_property, &error);
    for (guint i = 0; config != NULL && i < config->applications->len; i++) {
        const Application *application = config->applications->pdata[i];
        if (applications)
            g_ptr_array_add(words, g_strdup(application->name));
        for (guint j = 0; datasources && j < application->datasources->len; j++)
            g_ptr_array_add(words, g_strdup(((const Datasource *)application->datasources->pdata[j])->name));
    }
}

/* `kind` is a value's name in the help, where a part in lower case stands for itself: "csv|jsonl". */
static void add_values(GPtrArray *words, const Place *place, const char *kind)
{
    g_auto(GStrv) parts = g_strsplit_set(kind, "|[]", -1);
    for (char **part = parts; *part != NULL; part++)
        if (g_ascii_islower(**part))
            g_ptr_array_add(words, g_strdup(*part));
    bool applications = g_strv_contains((const char *const *)parts, "APPLICATION");
    bool datasources = g_strv_contains((const char *const *)parts, "DATASOURCE");
    if (applications || datasources)
        add_configured(words, place, applications, datasources);
}

static void add_option_values(GPtrArray *words, const Place *place, const CommandOption *option)
{
    g_autofree char *name = g_ascii_strup(option->name, -1);
    add_values(words, place, strcmp(option->value_name, "NAME") == 0 ? name : option->value_name);
}

static void add_options(GPtrArray *words, const Command *command)
{
    for (const CommandOption *option = command->options; option->name != NULL; option++)
        g_ptr_array_add(words, g_strconcat("--", option->name, NULL));
    if (!command->unconfigured)
        g_ptr_array_add(words, g_strdup("--config"));
    g_ptr_array_add(words, g_strdup("--json"));
    g_ptr_array_add(words, g_strdup("--help"));
    g_ptr_array_add(words, g_strdup("--version"));
}

/* Returns how much of `typed` comes before the added words. */
static size_t add_fitting(GPtrArray *words, const Place *place, const char *typed)
{
    const Command *command = place->command;
    if (place->awaited != NULL) {
        add_option_values(words, place, place->awaited);
    } else if (typed[0] == '-' && strchr(typed, '=') != NULL) {
        const CommandOption *option = find_option(command, typed);
        if (option != NULL && option->kind != OPTION_FLAG)
            add_option_values(words, place, option);
        return strcspn(typed, "=") + 1;
    } else if (typed[0] == '-') {
        add_options(words, command);
    } else if (command->arguments[place->arguments].name != NULL) {
        add_values(words, place, command->arguments[place->arguments].name);
    } else {
        for (const Command *const *child = command->subcommands; *child != NULL; child++)
            g_ptr_array_add(words, g_strdup((*child)->name));
    }
    return 0;
}

char **candidates_for(const Command *root, const char *line)
{
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    /* The quotes make a last word where the line ends in a blank, and add nothing to one that is begun. */
    g_autofree char *closed = g_strconcat(line, "''", NULL);
    g_auto(GStrv) typed = NULL;
    int count = 0;
    bool known = g_shell_parse_argv(closed, &count, &typed, NULL) && count > 1;
    Place place = {.command = root};
    for (int i = 1; known && i < count - 1; i++)
        known = pass_word(&place, typed[i]);
    if (!known)
        return g_strv_builder_end(found);

    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    int lead = (int)add_fitting(words, &place, typed[count - 1]);
    for (guint i = 0; i < words->len; i++) {
        g_autofree char *word = g_strdup_printf("%.*s%s", lead, typed[count - 1], (char *)words->pdata[i]);
        if (g_str_has_prefix(word, typed[count - 1]))
            g_strv_builder_add(found, word);
    }
    return g_strv_builder_end(found);
}
