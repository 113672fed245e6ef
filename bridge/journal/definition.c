#include "journal/definition.h"

extern const char definition_avsc[];

static void index_wire(Wire *wire, void *index)
{
    wire_int(wire, index, INT32_MAX);
}

const WireItem index_item = {sizeof(int32_t), index_wire, g_free};

size_t index_at(const GPtrArray *indices, guint i)
{
    return (size_t)((const int32_t *)indices->pdata[i])[0];
}

void index_add(GPtrArray *indices, size_t index)
{
    g_ptr_array_add(indices, g_memdup2(&(int32_t){(int32_t)index}, sizeof(int32_t)));
}

static void definition_wire(Wire *wire, void *record)
{
    Definition *definition = record;
    wire_text(wire, &definition->name);
    wire_text(wire, &definition->schema);
    wire_list(wire, &definition->key, &index_item);
    wire_list(wire, &definition->key_figures, &index_item);
    wire_int(wire, &definition->images, IMAGES_AFTER);
    wire_int(wire, &definition->input, INPUT_DEBEZIUM);
    if (wire->format >= RECORD_FORMAT_2)
        wire_optional_text(wire, &definition->settings);
}

static void definition_free(void *record)
{
    Definition *definition = record;
    g_free(definition->name);
    g_free(definition->schema);
    g_clear_pointer(&definition->key, g_ptr_array_unref);
    g_clear_pointer(&definition->key_figures, g_ptr_array_unref);
    g_free(definition->settings);
    datasource_free(definition->datasource);
    g_free(definition);
}

const WireItem definition_item = {sizeof(Definition), definition_wire, definition_free};
RecordType definition_type = {
    .name = "definition", .schemas = {[RECORD_FORMAT_2] = definition_avsc}, .wire = definition_wire};

static GPtrArray *indices_of(const FieldList *fields)
{
    GPtrArray *indices = wire_list_new(&index_item);
    for (size_t i = 0; i < fields->count; i++)
        index_add(indices, fields->at[i]);
    return indices;
}

Definition *definition_of(const Datasource *datasource)
{
    Definition *definition = g_new(Definition, 1);
    *definition = (Definition){.name = g_strdup(datasource->name),
                               .schema = g_strdup(structure_text(datasource->structure)),
                               .key = indices_of(&datasource->key),
                               .key_figures = indices_of(&datasource->key_figures),
                               .images = (int32_t)datasource->images,
                               .input = (int32_t)datasource->input,
                               .settings = g_strdup(datasource->settings)};
    return definition;
}

static bool compile_fields(const GPtrArray *indices, const Structure *structure, FieldList *fields)
{
    for (guint i = 0; i < indices->len; i++) {
        if (index_at(indices, i) >= structure_field_count(structure))
            return false;
        field_list_add(fields, index_at(indices, i));
    }
    return true;
}

bool definition_compile(Definition *definition)
{
    Datasource *datasource = datasource_new(definition->name, slice_of_text(definition->schema), NULL);
    if (datasource == NULL)
        return false;
    definition->datasource = datasource;
    datasource->images = (Images)definition->images;
    datasource->input = (InputKind)definition->input;
    datasource->settings = g_strdup(definition->settings);
    return compile_fields(definition->key, datasource->structure, &datasource->key) &&
           compile_fields(definition->key_figures, datasource->structure, &datasource->key_figures);
}

static bool same_fields(const GPtrArray *indices, const FieldList *fields)
{
    bool same = indices->len == fields->count;
    for (guint i = 0; same && i < indices->len; i++)
        same = index_at(indices, i) == fields->at[i];
    return same;
}

bool definition_has_structure_of(const Definition *definition, const Datasource *datasource)
{
    return g_str_equal(definition->name, datasource->name) &&
           g_str_equal(definition->schema, structure_text(datasource->structure)) &&
           same_fields(definition->key, &datasource->key) &&
           same_fields(definition->key_figures, &datasource->key_figures) &&
           definition->images == (int32_t)datasource->images &&
           definition->input == (int32_t)datasource->input;
}
