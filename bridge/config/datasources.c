/* The keys under an application's `datasources`. */
#include "base/limits.h"
#include "base/suggest.h"
#include "config/keys.h"
#include "model/settings.h"

/* Says what is wrong with a field in one of the lists, or gives NULL. */
typedef const char *(*FieldFault)(const Datasource *datasource, size_t field);

static Datasource *read_schema_file(const Setting *setting, Error **error)
{
    g_autofree char *path = setting_path(setting, error);
    g_auto(Buffer) json = {0};
    if (path == NULL)
        return NULL;
    if (!loader_read_file(path, &json, error)) {
        error_hint(error, "name an Avro schema; the path is relative to the configuration's folder");
        return NULL;
    }
    Datasource *datasource = datasource_new(setting->loader->name, buffer_slice(&json), error);
    if (datasource == NULL) {
        if (error != NULL && (*error)->hint == NULL)
            error_hint(error, "the file must hold %s", setting->key->help);
        error_prefix(error, "%s", path);
    }
    return datasource;
}

/* Makes the object that the later keys fill. */
static bool read_schema(const Setting *setting, Error **error)
{
    Datasource *datasource =
        setting->loader->schemas_inline
            ? datasource_new(setting->loader->name, slice_of_text(setting->node->text), error)
            : read_schema_file(setting, error);
    if (datasource == NULL)
        return false;
    Application *application = setting->loader->application;
    g_ptr_array_add(application->datasources, datasource);
    datasource->input = application->input;
    g_autoptr(GPtrArray) own_names = g_ptr_array_new_with_free_func(g_free);
    if (application_derives(application))
        datasource->mapping = mapping_new(
            datasource->structure, application->input == INPUT_DOCUMENTS ? application->names : own_names);
    *setting->object = datasource;
    return true;
}

int loader_find_field(const Datasource *datasource, const char *name, Error **error)
{
    int field = structure_find(datasource->structure, name);
    if (field >= 0)
        return field;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++)
        g_ptr_array_add(names, (char *)structure_field_name(datasource->structure, i));
    error_raise(error, ERROR_USAGE, "unknown_field", "the schema of {datasource} has no field '{field}'",
                fact_text("datasource", datasource->name), fact_text("field", name));
    error_suggest(error, name, names);
    return -1;
}

static bool read_field(const Setting *setting, const YamlNode *node, FieldFault find_fault, Error **error)
{
    const Datasource *datasource = *setting->object;
    FieldList *list = setting_target(setting);
    if (!loader_expect(setting->loader, node, NODE_TEXT, error))
        return error_hint(error, "list the names of fields");
    int field = loader_find_field(datasource, node->text, error);
    if (field < 0)
        return false;
    const char *fault = find_fault ? find_fault(datasource, (size_t)field) : NULL;
    if (fault != NULL || field_list_has(list, (size_t)field)) {
        error_raise(error, ERROR_USAGE, "field_unsuitable", "the field '{field}' {problem}",
                    fact_text("field", node->text), fact_text("problem", fault ? fault : "is listed twice"));
        return error_hint(error, "list %s", setting->key->help);
    }
    field_list_add(list, (size_t)field);
    return true;
}

static bool read_fields(const Setting *setting, FieldFault find_fault, Error **error)
{
    if (setting->node->kind == NODE_TEXT)
        return read_field(setting, setting->node, find_fault, error);
    for (unsigned i = 0; i < setting->node->children->len; i++) {
        const YamlNode *node = setting->node->children->pdata[i];
        if (!read_field(setting, node, find_fault, error))
            return loader_conceal(node, node->written, error);
    }
    return true;
}

static bool read_key(const Setting *setting, Error **error)
{
    if (setting->node->kind == NODE_LIST && setting->node->children->len == 0) {
        error_raise(error, ERROR_USAGE, "value_empty", "the list is empty");
        return error_hint(error, "list %s", setting->key->help);
    }
    return read_fields(setting, NULL, error);
}

static const char *key_figure_fault(const Datasource *datasource, size_t field)
{
    if (field_list_has(&datasource->key, field))
        return "is part of the key";
    return structure_field_summable(datasource->structure, field) ? NULL : "cannot be summed";
}

static bool read_key_figures(const Setting *setting, Error **error)
{
    return read_fields(setting, key_figure_fault, error);
}

static const char *round_fault(const Datasource *datasource, size_t field)
{
    return structure_field_decimal(datasource->structure, field) ? NULL : "is not a decimal";
}

static bool read_round(const Setting *setting, Error **error)
{
    return read_fields(setting, round_fault, error);
}

static const char *balance_fault(const Datasource *datasource, size_t field)
{
    return field_list_has(&datasource->key_figures, field) ? "is a key figure" : NULL;
}

static bool read_balance_by(const Setting *setting, Error **error)
{
    return read_fields(setting, balance_fault, error);
}

static const char *const images[] = {[IMAGES_BOTH] = "both", [IMAGES_AFTER] = "after", NULL};

const Key datasource_keys[] = {
    {"schema", NODE_TEXT, read_schema, .required = true,
     .help = "the extract structure, a flat Avro record in a JSON file"},
    {"key", NODE_LIST, read_key, offsetof(Datasource, key), .required = true,
     .help = "the fields that identify a row"},
    {"key_figures", NODE_LIST, read_key_figures, offsetof(Datasource, key_figures),
     .help = "the int, long, float, double or decimal fields outside the key that are summed"},
    {"round", NODE_LIST, read_round, offsetof(Datasource, round), .defines = true,
     .help = "the decimal fields in which surplus decimal places are rounded rather than rejected"},
    {"balance_by", NODE_LIST, read_balance_by, offsetof(Datasource, balance_by), .defines = true,
     .help = "the fields, other than key figures, by which balances are kept"},
    {"images", NODE_TEXT, setting_read_choice, offsetof(Datasource, images), .otherwise = "both",
     .choices = images, .help = "which images producers supply; `after` suits overwriting, but not summing"},
    {"topic", NODE_TEXT, setting_read_posting_topic, offsetof(Datasource, topic), .defines = true,
     .required = true, .inputs = FOR_DEBEZIUM, .help = "the topic of the table's change events"},
    {"table", NODE_TEXT, setting_read_text, offsetof(Datasource, table), .defines = true,
     .inputs = FOR_DEBEZIUM,
     .help = "the table as the transaction topic names it, such as `public.orders`, unless the topic's name "
             "ends with it"},
    {"rows", NODE_TEXT, setting_read_rows, .defines = true, .inputs = FOR_DOCUMENTS,
     .help =
         "the name or JSON Pointer of the array that gives the rows; without it, a document gives one row"},
    {"fields", NODE_MAPPING, setting_read_sources, .defines = true, .inputs = FOR_DOCUMENTS | FOR_DEBEZIUM,
     .help = "for a field that is not found by its name: another name, a JSON Pointer, `_index` or "
             "`{multiply: [A, B]}`"},
    {"negate_when", NODE_MAPPING, setting_read_signs, .defines = true, .inputs = FOR_DOCUMENTS | FOR_DEBEZIUM,
     .help = "`{FIELD: VALUE}`, or a list of values: where all of these hold, the key figures are negated"},
    {"document", NODE_LIST, read_key, offsetof(Datasource, document), .defines = true,
     .inputs = FOR_DOCUMENTS | FOR_DEBEZIUM, .help = "the field that names a row's document"},
    {"time_units", NODE_MAPPING, setting_read_time_units, .defines = true, .inputs = FOR_DEBEZIUM,
     .help = "`{FIELD: UNIT}`, with `ms`, `us` or `ns`: what a time's number counts, where messages have no "
             "schema"},
    {0},
};

static bool check_name(const Loader *loader, const char *name, Error **error)
{
    /* It is a field of the postings' Avro schema. */
    if (!loader_check_name(name, "_", NAME_CHARS_MAX, error))
        return false;
    const Application *other = NULL;
    if (config_datasource(loader->config, name, &other, NULL) != NULL) {
        error_raise(error, ERROR_USAGE, "name_taken",
                    "'{name}' is also a datasource of the application '{application}'",
                    fact_text("name", name), fact_text("application", other->name));
        return error_hint(error, "rename one of them: the name is that of its delta topic");
    }
    other = config_application(loader->config, name, NULL);
    if (other != NULL && other != loader->application) {
        error_raise(error, ERROR_USAGE, "name_taken", "'{name}' is also the name of another application",
                    fact_text("name", name));
        return error_hint(error, "rename one of them, so that commands can tell them apart");
    }
    return true;
}

bool setting_read_datasources(const Setting *setting, Error **error)
{
    Loader *loader = setting->loader;
    const GPtrArray *nodes = setting->node->children;
    if (nodes->len == 0) {
        error_raise(error, ERROR_USAGE, "no_datasource", "{application} has no datasource",
                    fact_text("application", loader->application->name));
        return error_hint(error, "add one, with its 'schema' and 'key'");
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        const YamlNode *node = nodes->pdata[i];
        loader->line = node->line;
        loader->name = node->key;
        void *datasource = NULL;
        if (!check_name(loader, node->key, error) ||
            !keys_read(loader, datasource_keys, node, &datasource, error))
            return false;
    }
    if (application_derives(loader->application))
        loader_complete_mappings(loader);
    for (guint i = 0; i < nodes->len; i++) {
        Datasource *datasource = loader->application->datasources->pdata[i];
        datasource->settings = settings_text(keys_defining(datasource_keys, nodes->pdata[i]));
    }
    return true;
}
