#include "model/datasource.h"

#include <jansson.h>

static const char *const mode_names[] = {
    [MODE_NEW] = "NEW",         [MODE_BEFORE] = "BEFORE", [MODE_AFTER] = "AFTER",
    [MODE_REVERSE] = "REVERSE", [MODE_DELETE] = "DELETE", [MODE_ADDITIVE] = "ADDITIVE",
};

static const char *const added_names[ROW_ADDED_FIELDS] = {
    [ROW_MODE] = "_mode",
    [ROW_DOCUMENT] = "_document",
    [ROW_POSTED_AT] = "_posted_at",
    [ROW_SOURCE_PARTITION] = "_source_partition",
    [ROW_SOURCE_OFFSET] = "_source_offset",
};

/* Requests add these to the rows that they hand out. */
static const char *const request_names[] = {"_request", "_lane", "_luw", "_row"};

static bool check_unused(const Structure *structure, const char *const *names, size_t count, Error **error)
{
    for (size_t i = 0; i < count; i++) {
        if (structure_find(structure, names[i]) >= 0) {
            error_raise(error, ERROR_USAGE, "name_reserved",
                        "field '{field}' has the name of a field that deltaq adds",
                        fact_text("field", names[i]));
            return error_hint(error, "give it another name");
        }
    }
    return true;
}

static json_t *mode_type(void)
{
    json_t *symbols = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(mode_names); i++)
        json_array_append_new(symbols, json_string(mode_names[i]));
    return json_pack("{s:s, s:s, s:o}", "type", "enum", "name", "deltaq.Mode", "symbols", symbols);
}

static Structure *with_added_fields(const Structure *structure, Error **error)
{
    json_t *types[ROW_ADDED_FIELDS] = {
        [ROW_MODE] = mode_type(),
        [ROW_DOCUMENT] = json_string("string"),
        [ROW_POSTED_AT] = json_pack("{s:s, s:s}", "type", "long", "logicalType", "timestamp-micros"),
        [ROW_SOURCE_PARTITION] = json_string("int"),
        [ROW_SOURCE_OFFSET] = json_string("long"),
    };
    json_t *record = json_loads(structure_text(structure), JSON_ALLOW_NUL, NULL);
    g_assert(record != NULL);
    json_t *fields = json_object_get(record, "fields");
    for (size_t i = 0; i < ROW_ADDED_FIELDS; i++)
        json_array_append_new(fields, json_pack("{s:s, s:o}", "name", added_names[i], "type", types[i]));
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    json_decref(record);
    return structure_parse(slice_of_text(text), error);
}

Datasource *datasource_new(const char *name, Slice schema_json, Error **error)
{
    g_autoptr(Datasource) datasource = g_new0(Datasource, 1);
    datasource->name = g_strdup(name);
    datasource->structure = structure_parse(schema_json, error);
    if (datasource->structure == NULL ||
        !check_unused(datasource->structure, added_names, G_N_ELEMENTS(added_names), error) ||
        !check_unused(datasource->structure, request_names, G_N_ELEMENTS(request_names), error))
        return NULL;
    datasource->row_structure = with_added_fields(datasource->structure, error);
    return datasource->row_structure ? g_steal_pointer(&datasource) : NULL;
}

void datasource_free(Datasource *datasource)
{
    if (datasource == NULL)
        return;
    g_free(datasource->name);
    g_clear_pointer(&datasource->structure, structure_free);
    g_clear_pointer(&datasource->row_structure, structure_free);
    g_free(datasource->key.at);
    g_free(datasource->key_figures.at);
    g_free(datasource->round.at);
    g_free(datasource->balance_by.at);
    mapping_free(datasource->mapping);
    g_free(datasource->document.at);
    g_free(datasource->topic);
    g_free(datasource->table);
    g_free(datasource->settings);
    g_free(datasource);
}

void field_list_add(FieldList *list, size_t field)
{
    list->at = g_renew(size_t, list->at, list->count + 1);
    list->at[list->count++] = field;
}

json_t *datasource_field_names(const Datasource *datasource, const FieldList *list)
{
    json_t *names = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(names, json_string(structure_field_name(datasource->structure, list->at[i])));
    return names;
}

bool field_list_has(const FieldList *list, size_t field)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i] == field)
            return true;
    }
    return false;
}

const char *record_mode_name(RecordMode mode)
{
    g_assert((size_t)mode < G_N_ELEMENTS(mode_names));
    return mode_names[mode];
}
