/* The keys that say where writers' schemas are: `schema_registry` and `schemas`. */
#include "codec/fingerprint.h"
#include "codec/writer_schema.h"
#include "config/keys.h"
#include "registry/client.h"

const Key registry_keys[] = {
    {"url", NODE_TEXT, setting_read_text, offsetof(RegistrySettings, url), .required = true,
     .help = "the registry's address, with the path to Confluent's API if that has one"},
    {"user", NODE_TEXT, setting_read_text, offsetof(RegistrySettings, user),
     .help = "the user or API key for basic authentication"},
    {"password", NODE_TEXT, setting_read_text, offsetof(RegistrySettings, password),
     .help = "its password or secret"},
    {"ca", NODE_TEXT, setting_read_file_name, offsetof(RegistrySettings, ca),
     .help = "a PEM file of the authorities to trust, instead of the system's"},
    {"certificate", NODE_TEXT, setting_read_file_name, offsetof(RegistrySettings, certificate),
     .help = "a PEM file with the client's certificate"},
    {"key", NODE_TEXT, setting_read_file_name, offsetof(RegistrySettings, key),
     .help = "a PEM file with its private key, unless the certificate's file has that"},
    {"key_password", NODE_TEXT, setting_read_text, offsetof(RegistrySettings, key_password),
     .help = "the password of that key"},
    {"timeout", NODE_TEXT, setting_read_duration, offsetof(RegistrySettings, timeout_us),
     .otherwise = G_STRINGIFY(REGISTRY_TIMEOUT_SECONDS) "s", .help = "how long one call may take"},
    {0},
};

bool setting_read_registry(const Setting *setting, Error **error)
{
    g_auto(RegistrySettings) settings = {0};
    if (setting->node->kind == NODE_TEXT)
        settings.url = g_strdup(setting->node->text);
    else if (!keys_read(setting->loader, registry_keys, setting->node, &(void *){&settings}, error))
        return false;
    setting->loader->line = setting->node->line;
    Registry *registry = registry_client_new(&settings, error);
    if (registry == NULL)
        return false;
    g_ptr_array_add(setting->loader->config->registries, registry);
    *(Registry **)setting_target(setting) = registry;
    return true;
}

void setting_postpone_registry(const Setting *setting, const Error *unset)
{
    Registry *registry = registry_failing(unset);
    g_ptr_array_add(setting->loader->config->registries, registry);
    *(Registry **)setting_target(setting) = registry;
    setting_postpone_for_node(setting, unset);
}

static bool add_schema(GHashTable *schemas, const char *text, Error **error)
{
    g_autoptr(WriterSchema) schema = writer_schema_new((const char *[]){text, NULL}, error);
    SchemaId id = {.kind = SCHEMA_BY_FINGERPRINT};
    if (schema == NULL || !fingerprint_of_schema(text, &id.low, error))
        return error_hint(error, "the file must hold one Avro schema, with all the types that it names");
    if (g_hash_table_insert(schemas, schema_id_text(&id), g_strdup(text)))
        return true;
    error_raise(error, ERROR_USAGE, "schema_repeated", "an earlier file has the same fingerprint");
    return error_hint(error, "a fingerprint ignores logical types and scales: to change one of those, also "
                             "rename the record");
}

static bool read_schema_file(const Setting *setting, const YamlNode *node, Error **error)
{
    if (!loader_expect(setting->loader, node, NODE_TEXT, error))
        return false;
    g_autofree char *path = setting_path(&(Setting){setting->loader, setting->key, node, NULL}, error);
    g_auto(Buffer) text = {0};
    if (path == NULL || !loader_read_file(path, &text, error))
        return false;
    buffer_append_byte(&text, '\0');
    return add_schema(setting->loader->application->schemas, (const char *)text.data, error) ||
           error_prefix(error, "%s", path);
}

bool setting_read_schemas(const Setting *setting, Error **error)
{
    if (setting->loader->application->encoding != ENCODING_AVRO) {
        error_raise(error, ERROR_USAGE, "key_unused", "the files have a use only with `encoding: avro`");
        return error_hint(error, "with `avro-confluent`, schemas come from the registry");
    }
    if (setting->node->kind == NODE_TEXT)
        return read_schema_file(setting, setting->node, error);
    for (guint i = 0; i < setting->node->children->len; i++) {
        if (!read_schema_file(setting, setting->node->children->pdata[i], error))
            return false;
    }
    return true;
}

bool setting_read_encoding(const Setting *setting, Error **error)
{
    const Application *application = setting->loader->application;
    if (!setting_read_choice(setting, error))
        return false;
    if (application->encoding != ENCODING_AVRO_CONFLUENT || application->registry != NULL)
        return true;
    error_raise(error, ERROR_USAGE, "registry_needed", "avro-confluent needs a schema registry");
    return error_hint(error, "add 'schema_registry: URL', at the top or to the application");
}
