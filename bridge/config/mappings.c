/* The keys that say where a datasource's values are in a document. */
#include "base/limits.h"
#include "codec/field.h"
#include "config/keys.h"

typedef bool (*EntryReader)(Loader *loader, Datasource *datasource, const YamlNode *node, Error **error);

static bool read_entries(const Setting *setting, EntryReader read, Error **error)
{
    for (guint i = 0; i < setting->node->children->len; i++) {
        const YamlNode *node = setting->node->children->pdata[i];
        setting->loader->line = node->line;
        if (!read(setting->loader, *setting->object, node, error))
            return error_prefix(error, "%s", setting->key->name);
    }
    return true;
}

bool setting_read_path(const Setting *setting, Error **error)
{
    Path **path = setting_target(setting);
    *path = path_parse(setting->node->text, setting->loader->application->names, error);
    return *path != NULL;
}

bool setting_read_rows(const Setting *setting, Error **error)
{
    Mapping *mapping = ((Datasource *)*setting->object)->mapping;
    mapping->rows = path_parse(setting->node->text, mapping->names, error);
    return mapping->rows != NULL;
}

static bool add_path(FieldSource *source, Path *path)
{
    if (path != NULL)
        g_ptr_array_add(source->paths, path);
    return path != NULL;
}

static bool is_number(const char *text)
{
    return decimal_parse(slice_of_text(text), (DecimalType){.precision = DECIMAL_DIGITS_MAX}, true,
                         &(Decimal){0}) == DECIMAL_OK;
}

static bool read_product(Loader *loader, Mapping *mapping, FieldSource *source, const YamlNode *node,
                         Error **error)
{
    const YamlNode *factors = node->kind == NODE_MAPPING ? document_find(node, "multiply") : NULL;
    if (factors == NULL || node->children->len > 1 || factors->kind != NODE_LIST ||
        factors->children->len < 2) {
        error_raise(error, ERROR_USAGE, "mapping_incomplete", "'{field}' is given no way to its value",
                    fact_text("field", node->key));
        return error_hint(error,
                          "write a name, a JSON Pointer such as /customer/id, _index, or {multiply: [A, B]}");
    }
    source->kind = SOURCE_PRODUCT;
    for (guint i = 0; i < factors->children->len; i++) {
        const YamlNode *factor = factors->children->pdata[i];
        if (!loader_expect(loader, factor, NODE_TEXT, error) ||
            !add_path(source, is_number(factor->text) ? path_of_number(factor->text)
                                                      : path_parse(factor->text, mapping->names, error)))
            return false;
    }
    return true;
}

static bool read_source(Loader *loader, Datasource *datasource, const YamlNode *node, Error **error)
{
    int field = loader_find_field(datasource, node->key, error);
    if (field < 0)
        return false;
    Mapping *mapping = datasource->mapping;
    FieldSource *source = &mapping->fields[field];
    g_ptr_array_set_size(source->paths, 0);
    source->overridden = true;
    if (node->kind != NODE_TEXT)
        return read_product(loader, mapping, source, node, error) &&
               (structure_field_summable(datasource->structure, (size_t)field) ||
                error_raise(error, ERROR_USAGE, "field_unsuitable",
                            "'{field}' is not a number, so it cannot hold a product",
                            fact_text("field", node->key)));
    if (!g_str_equal(node->text, "_index"))
        return add_path(source, path_parse(node->text, mapping->names, error));
    source->kind = SOURCE_INDEX;
    if (mapping->rows != NULL)
        return true;
    error_raise(error, ERROR_USAGE, "mapping_needs_rows",
                "'{field}' is the row's position, but {datasource} has no `rows`",
                fact_text("field", node->key), fact_text("datasource", datasource->name));
    return error_hint(error, "name the array that gives its rows");
}

bool setting_read_sources(const Setting *setting, Error **error)
{
    return read_entries(setting, read_source, error);
}

static bool read_sign(Loader *loader, Datasource *datasource, const YamlNode *node, Error **error)
{
    if (datasource->key_figures.count == 0) {
        error_raise(error, ERROR_USAGE, "nothing_to_negate", "{datasource} has nothing to negate",
                    fact_text("datasource", datasource->name));
        return error_hint(error, "list its `key_figures`");
    }
    Path *path = loader_expect(loader, node, NODE_LIST, error)
                     ? path_parse(node->key, datasource->mapping->names, error)
                     : NULL;
    if (path == NULL)
        return false;
    GPtrArray *values = mapping_add_sign(datasource->mapping, path)->values;
    if (node->kind == NODE_TEXT)
        g_ptr_array_add(values, g_strdup(node->text));
    for (guint i = 0; i < node->children->len; i++) {
        const YamlNode *value = node->children->pdata[i];
        if (!loader_expect(loader, value, NODE_TEXT, error))
            return false;
        g_ptr_array_add(values, g_strdup(value->text));
    }
    return true;
}

bool setting_read_signs(const Setting *setting, Error **error)
{
    return read_entries(setting, read_sign, error);
}

static bool read_time_unit(Loader *loader, Datasource *datasource, const YamlNode *node, Error **error)
{
    static const char *const units[] = {"ms", "us", "ns"};
    int field = loader_find_field(datasource, node->key, error);
    if (field < 0 || !loader_expect(loader, node, NODE_TEXT, error))
        return false;
    Meaning meaning = structure_fields(datasource->structure)[field].type.meaning;
    if (meaning != MEANING_TIME && meaning != MEANING_TIMESTAMP && meaning != MEANING_DURATION) {
        error_raise(error, ERROR_USAGE, "field_unsuitable",
                    "the field '{field}' is no time, timestamp or duration", fact_text("field", node->key));
        return error_hint(
            error, "give it such a logical type in the schema; any other field takes the number as it is");
    }
    for (int i = 0; i < (int)G_N_ELEMENTS(units); i++) {
        if (g_str_equal(node->text, units[i])) {
            datasource->mapping->fields[field].time_places = 3 * (i + 1);
            return true;
        }
    }
    error_raise(error, ERROR_USAGE, "invalid_unit", "'{value}' is not a unit",
                fact_text("value", node->text));
    return error_hint(error, "write ms, us or ns");
}

bool setting_read_time_units(const Setting *setting, Error **error)
{
    return read_entries(setting, read_time_unit, error);
}

/* The field that is read from this place in the document, or -1. A row's own member of that name is another
 * value, so a JSON Pointer counts for more than a name. */
static int field_found_at(const Mapping *mapping, const Path *path)
{
    int found = -1;
    for (size_t i = mapping->field_count; i-- > 0;) {
        const Path *own = mapping->fields[i].kind == SOURCE_PATH ? mapping->fields[i].paths->pdata[0] : NULL;
        if (own == NULL || !g_strv_equal((const char *const *)own->steps, (const char *const *)path->steps))
            continue;
        if (own->start == START_DOCUMENT)
            return (int)i;
        found = own->start == START_ROW || mapping->rows == NULL ? (int)i : found;
    }
    return found;
}

static bool take_named_document(const Application *application, Datasource *datasource)
{
    for (const Path *path = application->document; path != NULL; path = path->otherwise) {
        int field = field_found_at(datasource->mapping, path);
        if (field >= 0) {
            field_list_add(&datasource->document, (size_t)field);
            return true;
        }
    }
    return false;
}

/* The field that has the same value as one of the header's, or -1. */
static int twin_of(const Datasource *header, size_t field, const Datasource *datasource)
{
    const FieldSource *source = &header->mapping->fields[field];
    int twin =
        source->kind == SOURCE_PATH ? field_found_at(datasource->mapping, source->paths->pdata[0]) : -1;
    return twin >= 0 ? twin
                     : structure_find(datasource->structure, structure_field_name(header->structure, field));
}

static bool take_headers_document(const Datasource *header, Datasource *datasource)
{
    for (size_t i = 0; i < header->document.count; i++) {
        if (twin_of(header, header->document.at[i], datasource) < 0)
            return false;
    }
    for (size_t i = 0; i < header->document.count; i++)
        field_list_add(&datasource->document, (size_t)twin_of(header, header->document.at[i], datasource));
    return true;
}

/* The field that has the application's `document`; else the key. With `rows` it is instead what names the
 * document in a datasource that has none, or else the key's first field. */
static void choose_document(const Application *application, Datasource *datasource)
{
    if (datasource->document.count > 0 || take_named_document(application, datasource))
        return;
    for (size_t slot = 0; datasource->mapping->rows != NULL && slot < application->datasources->len; slot++) {
        const Datasource *header = application->datasources->pdata[slot];
        if (header->mapping->rows == NULL && take_headers_document(header, datasource))
            return;
    }
    for (size_t i = 0; i < (datasource->mapping->rows ? 1 : datasource->key.count); i++)
        field_list_add(&datasource->document, datasource->key.at[i]);
}

static void follow_overrides(const Application *application, const Datasource *datasource)
{
    const Mapping *mapping = datasource->mapping;
    for (size_t i = 0; i < mapping->field_count; i++) {
        for (guint k = 0; mapping->fields[i].kind == SOURCE_PRODUCT && k < mapping->fields[i].paths->len; k++)
            mapping_follow(mapping, datasource->structure, mapping->fields[i].paths->pdata[k]);
    }
    for (guint i = 0; i < mapping->signs->len; i++)
        mapping_follow(mapping, datasource->structure, ((Sign *)mapping->signs->pdata[i])->path);
    if (application->document != NULL && mapping->rows == NULL)
        mapping_follow(mapping, datasource->structure, application->document);
    if (application->version != NULL && mapping->rows == NULL)
        mapping_follow(mapping, datasource->structure, application->version);
}

void loader_complete_mappings(const Loader *loader)
{
    const Application *application = loader->application;
    const GPtrArray *datasources = application->datasources;
    for (guint i = 0; i < datasources->len; i++)
        follow_overrides(application, datasources->pdata[i]);
    for (guint i = 0; i < datasources->len; i++) {
        if (((const Datasource *)datasources->pdata[i])->mapping->rows == NULL)
            choose_document(application, datasources->pdata[i]);
    }
    for (guint i = 0; i < datasources->len; i++)
        choose_document(application, datasources->pdata[i]);
}
