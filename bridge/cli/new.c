#include "base/limits.h"
#include "cli/new_report.h"
#include "cli/tree.h"
#include "config/expand.h"
#include "config/secrets.h"
#include "registry/client.h"

static void property_release(void *item)
{
    DraftProperty *property = item;
    g_free(property->name);
    g_free(property->value);
    g_free(property->variable);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DraftProperty, property_release)

/* NAME, if the text is just ${NAME}; else NULL. */
static char *variable_named(const char *text)
{
    if (!g_regex_match_simple("^\\$\\{\\w+\\}\\z", text, G_REGEX_RAW, 0))
        return NULL;
    return g_strndup(text + strlen("${"), strlen(text) - strlen("${}"));
}

/* `given` is the value, or names the variable that has it. Given itself, a value that has a `variable` goes
 * into this process's environment, where the draft's trial finds it. No thread runs yet. */
static bool fill_property(DraftProperty *property, const char *given, const char *variable, Error **error)
{
    property->variable = variable_named(given);
    property->value = property->variable ? expand_variables(given, error) : g_strdup(given);
    if (property->value == NULL)
        return false;
    if (property->variable == NULL && variable != NULL) {
        property->variable = g_strdup(variable);
        g_setenv(variable, given, TRUE);
    }
    secrets_collect_text(property->name, property->value);
    return true;
}

static bool add_property(GArray *properties, const char *name, const char *given, Error **error)
{
    g_array_append_vals(properties, &(DraftProperty){.name = g_strdup(name)}, 1);
    DraftProperty *property = &g_array_index(properties, DraftProperty, properties->len - 1);
    g_autofree char *capitals = g_strdelimit(g_ascii_strup(name, -1), ".", '_');
    g_autofree char *variable = secrets_key_holds_one(name) ? g_strconcat("KAFKA_", capitals, NULL) : NULL;
    if (!fill_property(property, given, variable, error))
        return error_prefix(error, "--kafka");
    if (kafka_check_property(name, property->value, error))
        return true;
    error_hint(error, "--kafka takes the properties of librdkafka that deltaq does not set itself");
    return error_prefix(error, "--kafka");
}

static bool read_properties(const Invocation *call, GArray *properties, Error **error)
{
    if (!add_property(properties, "bootstrap.servers", invocation_text(call, "brokers"), error))
        return false;
    for (const char *const *text = invocation_texts(call, "kafka"); *text != NULL; text++) {
        g_auto(GStrv) parts = g_strsplit(*text, "=", 2);
        if (g_strv_length(parts) < 2)
            return invocation_misused(call, "--kafka takes NAME=VALUE", error);
        if (g_str_equal(parts[0], "bootstrap.servers"))
            return invocation_misused(call, "name the brokers with --brokers", error);
        if (!add_property(properties, parts[0], parts[1], error))
            return false;
    }
    return true;
}

static bool read_registry(const Invocation *call, DraftProperty *property, Error **error)
{
    const char *given = invocation_text(call, "registry");
    property->name = g_strdup("schema_registry");
    if (given == NULL)
        return true;
    return fill_property(property, given, strchr(given, '@') ? "SCHEMA_REGISTRY_URL" : NULL, error) ||
           error_prefix(error, "--registry");
}

static bool is_text(const char *text)
{
    return text == NULL || (text[0] != '\0' && g_utf8_validate(text, -1, NULL));
}

static bool check_texts(const Invocation *call, const char *file, Error **error)
{
    bool valid = is_text(file);
    for (const CommandOption *option = new_command.options; option->name != NULL; option++) {
        const char *one[] = {option->kind == OPTION_TEXT ? invocation_text(call, option->name) : NULL, NULL};
        const char *const *text = option->kind == OPTION_TEXT ? one : invocation_texts(call, option->name);
        for (; *text != NULL; text++)
            valid &= is_text(*text);
    }
    return valid || invocation_misused(call, "names, values and paths must be UTF-8, and not empty", error);
}

static bool sample_topics(Samples *samples, const DraftOptions *options, const char *const *topics,
                          Error **error)
{
    g_autoptr(GHashTable) properties = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < options->kafka_count; i++)
        g_hash_table_insert(properties, options->kafka[i].name, options->kafka[i].value);
    g_autoptr(Kafka) kafka = kafka_new(properties, error);
    for (; kafka != NULL && *topics != NULL; topics++) {
        if (!samples_read_topic(samples, kafka, *topics, error))
            return false;
    }
    return kafka != NULL;
}

static bool write_draft(Invocation *call, const DraftOptions *options, const char *file, Error **error)
{
    guint64 wanted = 0;
    if (!g_ascii_string_to_unsigned(invocation_text(call, "samples"), 10, 1, SAMPLES_MAX, &wanted, NULL))
        return invocation_misused(call, "--samples takes a number from 1 to " G_STRINGIFY(SAMPLES_MAX),
                                  error);
    const char *const *topics = invocation_texts(call, "topic");
    guint sources = MAX(1, g_strv_length((char **)topics));
    if (sources > (file ? 1 : DRAFT_DATASOURCES_MAX))
        return invocation_misused(
            call, "name at most " G_STRINGIFY(DRAFT_DATASOURCES_MAX) " topics, or one beside a file", error);
    char *url = options->registry.value;
    g_autoptr(Registry) registry = url ? registry_client_new(&(RegistrySettings){.url = url}, error) : NULL;
    if (url != NULL && registry == NULL)
        return error_prefix(error, "--registry");
    g_autoptr(Samples) samples = samples_new((guint)wanted, sources, registry);
    if (!(file ? samples_read_file(samples, file, error) : sample_topics(samples, options, topics, error)))
        return false;
    g_autoptr(Draft) draft = draft_new(samples, options, error);
    g_autoptr(DraftTrial) trial = draft ? draft_try(draft, error) : NULL;
    g_autoptr(GPtrArray) paths = trial ? draft_save(draft, invocation_text(call, "dir"), error) : NULL;
    if (paths != NULL)
        new_report(call, draft, trial, file, paths);
    return paths != NULL;
}

static bool make_draft(Invocation *call, Error **error)
{
    const char *file = invocation_argument(call, "[FILE]"), *topic = invocation_texts(call, "topic")[0];
    if (file == NULL && topic == NULL)
        return invocation_misused(call, "name a file of samples, or a topic with --topic", error);
    if (file != NULL && invocation_text(call, "registry") != NULL)
        return invocation_misused(call, "--registry is for sampling a topic, since a file must be JSON",
                                  error);
    g_autoptr(GArray) properties = g_array_new(FALSE, FALSE, sizeof(DraftProperty));
    g_array_set_clear_func(properties, property_release);
    g_auto(DraftProperty) registry = {0};
    if (!check_texts(call, file, error) || !read_properties(call, properties, error) ||
        !read_registry(call, &registry, error))
        return false;
    g_autofree char *origin = topic ? g_strdup(topic) : g_path_get_basename(file);
    DraftOptions options = {.name = invocation_text(call, "name"),
                            .origin = origin,
                            .topic = topic,
                            .application = invocation_text(call, "application"),
                            .document = invocation_text(call, "document"),
                            .kafka = &g_array_index(properties, DraftProperty, 0),
                            .kafka_count = properties->len,
                            .registry = registry};
    return write_draft(call, &options, file, error);
}

const Command new_command = {
    .name = "new",
    .summary = "draft a configuration and schemas from a topic or a file of samples",
    .details = "It recognizes whole documents, Debezium's events and postings of changes, in JSON or "
               "Confluent's Avro. It tries the samples against its draft, marks its guesses with comments, "
               "and prints the next commands. It needs no configuration, changes nothing in Kafka, and never "
               "overwrites a file.",
    .arguments = {{"[FILE]", "JSON Lines, a JSON array or one object, or - for standard input"}},
    .options =
        {
            {"topic", OPTION_TEXTS, "TOPIC", NULL,
             "the posting topic, or each of Debezium's; without a file, its newest messages are the samples"},
            {"brokers", OPTION_TEXT, "HOST:PORT", "127.0.0.1:9092",
             "where Kafka is, with commas between several"},
            {"kafka", OPTION_TEXTS, "NAME=VALUE", NULL,
             "a librdkafka property; give a secret as NAME='${VARIABLE}'"},
            {"registry", OPTION_TEXT, "URL", NULL,
             "the schema registry of a topic in Avro; give one with USER:PASSWORD@ as '${VARIABLE}'"},
            {"name", OPTION_TEXT, "NAME", "deltaq", "the prefix of the bridge's own topics"},
            {"application", OPTION_TEXT, "NAME", NULL, "by default it follows the name of the topic or file"},
            {"document", OPTION_TEXT, "FIELD", NULL,
             "the name or JSON Pointer of what identifies a whole document; by default a guess"},
            {"dir", OPTION_TEXT, "FOLDER", ".", "where " DRAFT_FILE " and the schemas go"},
            {"samples", OPTION_TEXT, "N", "1000",
             "the most messages to look at, of the file or of each topic"},
        },
    .example = "deltaq new --topic orders --brokers 127.0.0.1:9092",
    .unconfigured = true,
    .run = make_draft,
};
