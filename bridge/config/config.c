#include "config/config.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "config/keys.h"
#include "config/secrets.h"

static bool read_name(const Setting *setting, Error **error)
{
    setting->loader->config->name = g_strdup(setting->node->text);
    return loader_check_name(setting->node->text, "._-", NAME_CHARS_MAX, error);
}

static bool read_property(Loader *loader, const YamlNode *node, Error **error)
{
    if (!loader_expect(loader, node, NODE_TEXT, error))
        return false;
    if (!loader->check(node->key, node->text, error)) {
        bool secret = secrets_key_holds_one(node->key);
        return loader_conceal(node, secret ? "..." : node->written, error);
    }
    g_hash_table_insert(loader->config->kafka, g_strdup(node->key), g_strdup(node->text));
    return true;
}

static bool read_kafka(const Setting *setting, Error **error)
{
    Loader *loader = setting->loader;
    for (unsigned i = 0; i < setting->node->children->len; i++) {
        if (!read_property(loader, setting->node->children->pdata[i], error))
            return error_prefix(error, "kafka");
    }
    const char *servers = g_hash_table_lookup(loader->config->kafka, "bootstrap.servers");
    if (servers != NULL && servers[0] != '\0')
        return true;
    loader->line = setting->node->line;
    error_raise(error, ERROR_USAGE, "key_missing", "kafka: 'bootstrap.servers' is missing or empty");
    return error_hint(error, "name the brokers, as in 'bootstrap.servers: 127.0.0.1:9092'");
}

static void postpone_kafka(const Setting *setting, const Error *unset)
{
    setting->loader->config->unset_for_kafka = error_copy(unset);
}

static bool read_store(const Setting *setting, Error **error)
{
    setting->loader->config->store = setting_path(setting, error);
    return setting->loader->config->store != NULL;
}

/* 0 if it is not a size. */
static int64_t size_bytes(const char *text)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"KiB", KIB}, {"MiB", MIB}, {"GiB", KIB * MIB}, {"MB", 1000000}, {"GB", 1000000000}};
    char *unit = NULL;
    uint64_t count = g_ascii_strtoull(text, &unit, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(units) && count <= INT32_MAX; i++) {
        if (g_ascii_strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            return (int64_t)count * units[i].bytes;
    }
    return 0;
}

static bool read_memory(const Setting *setting, Error **error)
{
    setting->loader->config->memory_bytes = size_bytes(setting->node->text);
    if (setting->loader->config->memory_bytes >= MEMORY_BYTES_MIN)
        return true;
    error_raise(error, ERROR_USAGE, "invalid_size", "'{value}' is not a size of at least {least_mib}MiB",
                fact_text("value", setting->node->text), fact_number("least_mib", MEMORY_BYTES_MIN / MIB));
    return error_hint(error, "write a whole number and a unit, such as 256MiB or 2GiB");
}

static bool read_http(const Setting *setting, Error **error)
{
    const char *text = setting->node->text;
    if (strcmp(text, "off") == 0)
        return true;
    g_autoptr(GRegex) form =
        g_regex_new("^(?|([A-Za-z0-9._-]+)|\\[([0-9A-Fa-f:.]+)\\]):([0-9]+)\\z", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *digits = g_regex_match(form, text, 0, &match) ? g_match_info_fetch(match, 2) : NULL;
    guint64 port = 0;
    if (digits == NULL || !g_ascii_string_to_unsigned(digits, 10, 1, UINT16_MAX, &port, NULL)) {
        error_raise(error, ERROR_USAGE, "invalid_address", "'{value}' is neither HOST:PORT nor 'off'",
                    fact_text("value", text));
        return error_hint(error, "write, for example, 127.0.0.1:9480 or \"[::1]:9480\"");
    }
    setting->loader->config->http_host = g_match_info_fetch(match, 1);
    setting->loader->config->http_port = (int)port;
    return true;
}

/* A secret that comes from a file often ends with a newline, which no header could carry. */
static bool read_http_token(const Setting *setting, Error **error)
{
    g_autofree char *token = g_strstrip(g_strdup(setting->node->text));
    for (const char *at = token; *at != '\0'; at++) {
        if (!g_ascii_isgraph(*at)) {
            error_raise(error, ERROR_USAGE, "invalid_http_token",
                        "a token has only ASCII letters, digits and punctuation");
            return error_hint(error, "`openssl rand -hex 16` makes one");
        }
    }
    if (token[0] != '\0')
        setting->loader->config->http_token = g_steal_pointer(&token);
    return true;
}

const Key config_keys[] = {
    {"name", NODE_TEXT, read_name, .required = true,
     .help = "the prefix of the bridge's topics, groups and transactional ids"},
    {"kafka", NODE_MAPPING, read_kafka, .required = true, .postpone = postpone_kafka,
     .help = "librdkafka properties, with at least `bootstrap.servers`"},
    {"store", NODE_TEXT, read_store, .otherwise = "store", .postpone = setting_postpone_for_node,
     .help = "the folder of the RocksDB store"},
    {"memory", NODE_TEXT, read_memory, .otherwise = "256MiB", .help = "the memory budget of the process"},
    {"http", NODE_TEXT, read_http, .otherwise = "127.0.0.1:9480", .postpone = setting_postpone_for_node,
     .help = "the monitor's address as `HOST:PORT`, or `off`"},
    {"http_token", NODE_TEXT, read_http_token, .postpone = setting_postpone_for_node,
     .help = "the secret that the monitor asks for; required if `http` is beyond loopback"},
    {"log_format", NODE_TEXT, setting_read_choice, offsetof(Config, log_format), .otherwise = "text",
     .choices = log_format_names, .help = "how `serve` and `extract --follow` write their logs"},
    {"keep", NODE_TEXT, setting_read_duration, offsetof(Config, keep_us), .otherwise = "14d",
     .help = "the least time for which published LUWs are kept"},
    {"schema_registry", NODE_TEXT, setting_read_registry, offsetof(Config, registry),
     .postpone = setting_postpone_registry, .or_mapping = true,
     .help = "the URL of a schema registry, or the keys of one"},
    {"database", NODE_TEXT, setting_read_database, offsetof(Config, database),
     .postpone = setting_postpone_database, .or_mapping = true,
     .help = "an ODBC connection string, or the keys of a database, for `extract` and `setup load --query`"},
    {"applications", NODE_MAPPING, setting_read_applications, .required = true,
     .help = "the applications, each under its name"},
    {0},
};

static Config *config_new(const char *path)
{
    Config *config = g_new0(Config, 1);
    config->path = g_strdup(path);
    config->record_format = RECORD_FORMAT_1;
    config->kafka = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    config->registries = g_ptr_array_new_with_free_func((GDestroyNotify)registry_free);
    config->databases = g_ptr_array_new_with_free_func((GDestroyNotify)database_settings_free);
    config->applications = g_ptr_array_new_with_free_func((GDestroyNotify)application_free);
    config->secret_variables = g_ptr_array_new_with_free_func(g_free);
    return config;
}

Config *config_load(const char *path, KafkaPropertyCheck check, Error **error)
{
    g_auto(Buffer) yaml = {0};
    if (!loader_read_file(path, &yaml, error)) {
        error_hint(error, "name the configuration with -c FILE or $DELTAQ_CONFIG");
        return NULL;
    }
    g_autoptr(Config) config = config_new(path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    config->folder = g_path_get_dirname(absolute);
    Loader loader = {.config = config, .check = check, .folder = config->folder};
    YamlNode *root = config->document = document_parse(buffer_slice(&yaml), &loader.line, error);
    if (root != NULL && root->kind == NODE_EMPTY)
        root->kind = NODE_MAPPING; /* so that the error names the first key to add */
    if (root != NULL) {
        secrets_collect(root);
        secrets_list_variables(root, config->secret_variables);
    }
    bool loaded = root != NULL && keys_read(&loader, config_keys, root, &(void *){config}, error);
    g_free(loader.time_zone);
    if (loaded)
        return g_steal_pointer(&config);
    error_prefix(error, "%s:%zu", path, loader.line);
    return NULL;
}

/* A variant borrows the others. */
static void free_redefined(const GPtrArray *applications)
{
    for (guint i = 0; i < applications->len; i++) {
        Application *application = applications->pdata[i];
        if (application->stale != NULL)
            application_free(application);
    }
}

void config_free(Config *config)
{
    if (config == NULL)
        return;
    if (config->file != NULL)
        free_redefined(config->applications);
    g_ptr_array_unref(config->applications);
    g_ptr_array_unref(config->registries);
    g_ptr_array_unref(config->databases);
    error_free(config->unset_for_node);
    if (config->file != NULL) {
        g_free(config);
        return;
    }
    error_free(config->unset_for_kafka);
    g_ptr_array_unref(config->secret_variables);
    g_clear_pointer(&config->document, document_free);
    g_free(config->folder);
    g_free(config->path);
    g_free(config->name);
    g_hash_table_unref(config->kafka);
    g_free(config->store);
    g_free(config->http_host);
    g_free(config->http_token);
    g_free(config);
}

const Application *config_application(const Config *config, const char *name, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < config->applications->len; i++) {
        const Application *application = config->applications->pdata[i];
        if (strcmp(application->name, name) == 0)
            return application;
        g_ptr_array_add(names, application->name);
    }
    error_raise(error, ERROR_USAGE, "unknown_application", "{path} has no application '{application}'",
                fact_text("path", config->path), fact_text("application", name));
    error_suggest(error, name, names);
    return NULL;
}

/* Refuses a datasource that only a stale file still has: this one, or with NULL any. */
static bool check_not_removed(const Application *application, const char *name, Error **error)
{
    for (guint i = 0; application->stale != NULL && i < application->stale->datasources->len; i++) {
        const char *written = datasource_at(application->stale, i)->name;
        if (datasource_slot(application, written) >= 0 || (name != NULL && !g_str_equal(name, written)))
            continue;
        error_raise(error, ERROR_REFUSED, "datasource_removed",
                    "the datasource {datasource} was removed from {application}, and gets no rows",
                    fact_text("datasource", written), fact_text("application", application->name));
        return error_hint(error,
                          "use the nodes' configuration; or bring it back with `deltaq schema accept %s`, "
                          "after which it needs a new setup and a new init",
                          application->name);
    }
    return true;
}

const Datasource *config_datasource(const Config *config, const char *name, const Application **application,
                                    Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < config->applications->len; i++) {
        const Application *owner = config->applications->pdata[i];
        for (unsigned j = 0; j < owner->datasources->len; j++) {
            const Datasource *datasource = owner->datasources->pdata[j];
            if (strcmp(datasource->name, name) == 0) {
                if (application != NULL)
                    *application = owner;
                return datasource;
            }
            g_ptr_array_add(names, datasource->name);
        }
        if (!check_not_removed(owner, name, error))
            return NULL;
    }
    error_raise(error, ERROR_USAGE, "unknown_datasource", "{path} has no datasource '{datasource}'",
                fact_text("path", config->path), fact_text("datasource", name));
    error_suggest(error, name, names);
    return NULL;
}

GPtrArray *config_datasources_of(const Config *config, const char *target, const Application **application,
                                 Error **error)
{
    g_autoptr(Error) unknown = NULL;
    const Datasource *datasource = config_datasource(config, target, application, &unknown);
    GPtrArray *datasources = g_ptr_array_new();
    if (datasource != NULL) {
        g_ptr_array_add(datasources, (void *)datasource);
    } else if ((*application = config_application(config, target, NULL)) != NULL) {
        g_ptr_array_extend(datasources, (*application)->datasources, NULL, NULL);
        if (!check_not_removed(*application, NULL, error))
            g_clear_pointer(&datasources, g_ptr_array_unref);
    } else {
        error_pass(error, &unknown);
        g_clear_pointer(&datasources, g_ptr_array_unref);
    }
    return datasources;
}
