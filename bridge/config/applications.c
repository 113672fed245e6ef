/* The keys under `applications`. */
#include "base/limits.h"
#include "codec/fingerprint.h"
#include "config/keys.h"
#include "model/settings.h"

#define TOPIC_CHARS_MAX 249

bool config_is_own_topic(const char *bridge, const char *topic)
{
    static const char *const families[] = {".delta.", ".rejected.", ".state.", ".commands.", ".setup."};
    if (!g_str_has_prefix(topic, bridge))
        return false;
    const char *rest = topic + strlen(bridge);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (g_str_has_prefix(rest, families[i]))
            return true;
    }
    return strcmp(rest, ".events") == 0 || strcmp(rest, ".requests") == 0 || strcmp(rest, ".catalog") == 0;
}

/* For any topic that the application reads. */
static bool read_topic(const Setting *setting, Error **error)
{
    const char *topic = setting->node->text;
    if (!loader_check_name(topic, "._-", TOPIC_CHARS_MAX, error))
        return false;
    if (config_is_own_topic(setting->loader->config->name, topic)) {
        error_raise(error, ERROR_USAGE, "topic_reserved",
                    "'{topic}' is a name that the bridge keeps for its own topics",
                    fact_text("topic", topic));
        return error_hint(error, "name the topic that producers post to, or change the bridge's 'name'");
    }
    if (application_reads(setting->loader->application, topic)) {
        error_raise(error, ERROR_USAGE, "topic_reserved", "the application has another use for '{topic}'",
                    fact_text("topic", topic));
        return error_hint(
            error,
            "postings, confirmations, transactions and Debezium's tables each need a topic of their own");
    }
    *(char **)setting_target(setting) = g_strdup(topic);
    return true;
}

bool setting_read_posting_topic(const Setting *setting, Error **error)
{
    if (!read_topic(setting, error))
        return false;
    g_ptr_array_add(setting->loader->application->topics, *(char **)setting_target(setting));
    return true;
}

static bool read_transaction_topic(const Setting *setting, Error **error)
{
    if (setting->loader->application->lanes == 1)
        return read_topic(setting, error);
    error_raise(error, ERROR_USAGE, "transactions_need_one_lane",
                "a source transaction cannot be kept whole over several lanes");
    return error_hint(error, "set `lanes: 1`");
}

/* Checked apart from the schedule, so that the error has this key's line. */
static bool read_time_zone(const Setting *setting, Error **error)
{
    g_free(setting->loader->time_zone);
    setting->loader->time_zone = g_strdup(setting->node->text);
    g_autoptr(Schedule) trial = schedule_parse("manual", setting->node->text, error);
    return trial != NULL;
}

bool setting_read_schedule(const Setting *setting, Error **error)
{
    Schedule **schedule = setting_target(setting);
    *schedule = schedule_parse(setting->node->text, setting->loader->time_zone, error);
    return *schedule != NULL;
}

const char *const input_names[] = {
    [INPUT_CHANGES] = "changes", [INPUT_DOCUMENTS] = "documents", [INPUT_DEBEZIUM] = "debezium", NULL};
static const char *const decimals[] = {[DECIMALS_BASE64] = "base64", [DECIMALS_STRING] = "string", NULL};
static const char *const encodings[] = {
    [ENCODING_JSON] = "json", [ENCODING_AVRO] = "avro", [ENCODING_AVRO_CONFLUENT] = "avro-confluent", NULL};
static const char *const update_modes[] = {[UPDATE_QUEUED] = "queued",
                                           [UPDATE_DIRECT] = "direct",
                                           [UPDATE_SERIALIZED] = "serialized",
                                           [UPDATE_UNSERIALIZED] = "unserialized",
                                           NULL};
static const char *const unknown_fields[] = {
    [UNKNOWN_FIELDS_IGNORE] = "ignore", [UNKNOWN_FIELDS_REJECT] = "reject", NULL};

static const char *const on_errors[] = {[ON_ERROR_HOLD] = "hold", [ON_ERROR_STOP] = "stop", NULL};

const Key application_keys[] = {
    {"number", NODE_TEXT, setting_read_number, offsetof(Application, number), .low = 0, .high = 9999,
     .help = "the number in the name of a run's end event, as in `MCEX_11`"},
    {"input", NODE_TEXT, setting_read_choice, offsetof(Application, input), .otherwise = "changes",
     .choices = input_names, .help = "what a posting holds"},
    {"topic", NODE_TEXT, setting_read_posting_topic, offsetof(Application, topic), .required = true,
     .inputs = FOR_ONE_TOPIC, .help = "the topic that producers post to, which the bridge never creates"},
    {"schema_registry", NODE_TEXT, setting_read_registry, offsetof(Application, registry),
     .postpone = setting_postpone_registry, .or_mapping = true,
     .help = "its own schema registry, instead of the one at the top"},
    {"encoding", NODE_TEXT, setting_read_encoding, offsetof(Application, encoding), .otherwise = "json",
     .choices = encodings, .help = "how postings are written; `avro` is the single-object encoding"},
    {"schemas", NODE_LIST, setting_read_schemas,
     .help = "with `encoding: avro`, the files of the schemas with which producers write"},
    {"update_mode", NODE_TEXT, setting_read_choice, offsetof(Application, update_mode), .otherwise = "queued",
     .choices = update_modes, .help = "how postings reach the delta topics"},
    {"time_zone", NODE_TEXT, read_time_zone, .otherwise = "UTC",
     .help = "the IANA time zone of a cron schedule"},
    {"schedule", NODE_TEXT, setting_read_schedule, offsetof(Application, schedule), .otherwise = "0 * * * *",
     .help = "when collective runs are due: five cron fields, `every DURATION` or `manual`"},
    {"setup_refresh", NODE_TEXT, setting_read_schedule, offsetof(Application, setup_refresh),
     .otherwise = "manual",
     .help = "when `serve` refreshes the setup, besides whenever that lets it trim; written like `schedule`"},
    {"luw_documents", NODE_TEXT, setting_read_number, offsetof(Application, luw_documents),
     .otherwise = G_STRINGIFY(LUW_DOCUMENTS_MAX), .low = 1, .high = LUW_DOCUMENTS_MAX,
     .help = "the most postings in one LUW"},
    {"lanes", NODE_TEXT, setting_read_number, offsetof(Application, lanes), .otherwise = "1", .low = 1,
     .high = LANES_MAX, .help = "the number of lanes, each with its own partition of every delta topic"},
    {"unknown_fields", NODE_TEXT, setting_read_choice, offsetof(Application, unknown_fields),
     .otherwise = "ignore", .choices = unknown_fields,
     .help = "whether a field that the schema lacks is left out, or rejects its posting"},
    {"on_error", NODE_TEXT, setting_read_choice, offsetof(Application, on_error), .otherwise = "hold",
     .choices = on_errors,
     .help = "whether a rejected posting holds up only its document's later postings, or its whole lane"},
    {"max_held", NODE_TEXT, setting_read_number, offsetof(Application, max_held), .otherwise = "100000",
     .low = 1, .high = HELD_MAX, .help = "with so many postings held, a lane takes no more"},
    {"confirmations", NODE_TEXT, read_topic, offsetof(Application, confirmations), .inputs = FOR_ONE_TOPIC,
     .help = "the topic of confirmations that postings wait for in `serialized` and `unserialized`"},
    {"confirm_timeout", NODE_TEXT, setting_read_duration, offsetof(Application, confirm_timeout_us),
     .otherwise = "1h",
     .help = "how long after its arrival a posting with no confirmation is left to an operator"},
    {"document", NODE_TEXT, setting_read_path, offsetof(Application, document), .defines = true,
     .inputs = FOR_DOCUMENTS,
     .help =
         "the name or JSON Pointer of the value that identifies a document, if that is not the Kafka key"},
    {"version", NODE_TEXT, setting_read_path, offsetof(Application, version), .defines = true,
     .inputs = FOR_DOCUMENTS,
     .help = "the name or JSON Pointer of a number or timestamp that rises with each change; a posting with "
             "a lower one than its document has is dropped"},
    {"decimals", NODE_TEXT, setting_read_choice, offsetof(Application, decimals), .defines = true,
     .choices = decimals, .inputs = FOR_DEBEZIUM,
     .help = "how a decimal is written as a JSON string, where messages have no schema"},
    {"transaction_topic", NODE_TEXT, read_transaction_topic, offsetof(Application, transaction_topic),
     .inputs = FOR_DEBEZIUM,
     .help = "the topic of Debezium's transaction metadata, by which each source transaction stays whole"},
    {"datasources", NODE_MAPPING, setting_read_datasources, .required = true,
     .help = "the datasources, each under its name"},
    {"database", NODE_TEXT, setting_read_database, offsetof(Application, database),
     .postpone = setting_postpone_database, .or_mapping = true,
     .help = "its own database, instead of the one at the top"},
    {"extract", NODE_MAPPING, setting_read_extractor, .inputs = FOR_DOCUMENTS,
     .help = "the keys of an extractor, by which `deltaq extract` posts the rows of a query"},
    {0},
};

/* Keys may stand in any order. Paths, addresses and credentials may differ from node to node. */
// NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it
static uint64_t digest_of(const YamlNode *node, int depth)
{
    static const char *const local[][5] = {
        [1] = {"database", "extract", "schema_registry", "schemas"}, [3] = {"schema"}};
    if (depth < (int)G_N_ELEMENTS(local) && node->key != NULL && g_strv_contains(local[depth], node->key))
        return 0;
    g_auto(Buffer) text = {0};
    uint64_t members = 0;
    for (guint i = 0; i < node->children->len; i++)
        members =
            members * (node->kind == NODE_LIST ? 31 : 1) + digest_of(node->children->pdata[i], depth + 1);
    buffer_printf(&text, "%s:%s:%" G_GUINT64_FORMAT, node->key ? node->key : "", node->text ? node->text : "",
                  members);
    return fingerprint_of_bytes(buffer_slice(&text));
}

bool loader_read_application(Loader *loader, const YamlNode *node, Error **error)
{
    loader->line = node->line;
    if (!loader_check_name(node->key, "_-", NAME_CHARS_MAX, error))
        return false;
    if (g_str_equal(node->key, "nodes")) {
        error_raise(error, ERROR_USAGE, "name_reserved",
                    "an application named 'nodes' would share its consumer group with the nodes");
        return error_hint(error, "give it another name");
    }
    const Application *owner = NULL;
    if (config_datasource(loader->config, node->key, &owner, NULL) != NULL) {
        error_raise(error, ERROR_USAGE, "name_taken",
                    "'{name}' is also a datasource of the application '{application}'",
                    fact_text("name", node->key), fact_text("application", owner->name));
        return error_hint(error, "rename one of them, so that commands can tell them apart");
    }
    Application *application = loader->application = application_new(node->key);
    g_ptr_array_add(loader->config->applications, application);
    application->registry = loader->config->registry;
    application->database = loader->config->database;
    if (!keys_read(loader, application_keys, node, &(void *){application}, error))
        return false;
    application->settings = settings_text(keys_defining(application_keys, node));
    application->digest = digest_of(node, 0);
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        application->digest += fingerprint_of_bytes(slice_of_text(structure_text(datasource->structure)));
    }
    if (application->input == INPUT_DOCUMENTS && application->confirmations != NULL)
        application->id = path_parse("id", application->names, NULL);
    return true;
}

bool setting_read_applications(const Setting *setting, Error **error)
{
    const GPtrArray *nodes = setting->node->children;
    if (nodes->len == 0) {
        error_raise(error, ERROR_USAGE, "no_application", "there is no application");
        return error_hint(error, "add one, with its 'topic' and 'datasources'");
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        if (!loader_read_application(setting->loader, nodes->pdata[i], error))
            return false;
    }
    return true;
}
