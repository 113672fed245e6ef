#include "posting/document_schema.h"

#include "codec/schema.h"
#include "posting/change.h"

static json_t *record_new(const char *name)
{
    return json_pack("{s:s, s:s, s:[]}", "type", "record", "name", name, "fields");
}

static json_t *type_of(const ValueType *type)
{
    if (type->meaning == MEANING_DECIMAL)
        return json_pack("{s:s, s:s, s:i, s:i}", "type", "bytes", "logicalType", "decimal", "precision",
                         type->decimal.precision, "scale", type->decimal.scale);
    if (type->meaning != MEANING_PLAIN)
        return json_pack("{s:s, s:s}", "type", type->form == FORM_INT ? "int" : "long", "logicalType",
                         type->name);
    return json_string(type->name);
}

Field document_schema_field(const Field *field)
{
    bool nullable = field->null_branch != NO_BRANCH;
    Field plain = {nullable ? 0 : NO_BRANCH, nullable ? 1 : NO_BRANCH, .type = field->type};
    ValueType *type = &plain.type;
    if (type->form == FORM_ENUM || type->meaning == MEANING_UUID || type->meaning == MEANING_DURATION) {
        *type = (ValueType){FORM_STRING, .name = "string"};
    } else if (type->form == FORM_FIXED) {
        type->form = FORM_BYTES;
        type->size = 0;
        type->name = type->meaning == MEANING_PLAIN ? "bytes" : type->name;
    }
    return plain;
}

static json_t *find_field(const json_t *record, const char *name)
{
    const json_t *fields = json_object_get(record, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        if (g_str_equal(schema_member(json_array_get(fields, i), "name"), name))
            return json_array_get(fields, i);
    }
    return NULL;
}

/* Gives the type of the field, which becomes `type` if it is new. NULL if Avro can have no such field. */
static json_t *ensure_field(json_t *record, const char *name, json_t *type)
{
    if (find_field(record, name) == NULL && schema_name_valid(name, false))
        json_array_append_new(json_object_get(record, "fields"),
                              json_pack("{s:s, s:O, s:o*}", "name", name, "type", type, "default",
                                        json_is_array(type) ? json_null() : NULL));
    json_decref(type);
    return json_object_get(find_field(record, name), "type");
}

/* The record within this field, or with `array` within its items. */
static json_t *ensure_record(json_t *record, const char *name, bool array)
{
    if (json_object_get(record, "fields") == NULL)
        return NULL;
    g_autofree char *full = g_strconcat(schema_member(record, "name"), ".", name, NULL);
    json_t *type = record_new(full);
    type = ensure_field(record, name, array ? json_pack("{s:s, s:o}", "type", "array", "items", type) : type);
    return json_object_get(type, "items") ? json_object_get(type, "items") : type;
}

static bool is_index(const char *step)
{
    return step != NULL && g_ascii_isdigit(*step);
}

/* The record that holds the path's last step, which it sets. */
static json_t *ensure_parents(json_t *record, const Path *path, const char **last)
{
    char **step = path->steps;
    for (; step[1] != NULL && (step[2] != NULL || !is_index(step[1])); step += 1 + is_index(step[1]))
        record = ensure_record(record, *step, is_index(step[1]));
    *last = *step;
    return record;
}

/* Where a datasource's values go. */
typedef struct {
    json_t *document;
    json_t *row; /* NULL if it has no `rows` */
    GHashTable *purposes;
} Place;

/* Of two that share a place, the first gave it its type. */
static void note_purpose(Place place, const json_t *record, const char *name, Purpose purpose)
{
    json_t *field = find_field(record, name);
    if (field != NULL && !g_hash_table_contains(place.purposes, field))
        g_hash_table_insert(place.purposes, field, g_memdup2(&purpose, sizeof purpose));
}

/* Takes `type`. A row's value may stand in the row even where the document has one of its name. */
static void add_value(Place place, Purpose purpose, bool in_row, json_t *type)
{
    const Path *path = purpose.path;
    const char *last = NULL;
    json_t *record = ensure_parents(
        in_row && place.row && path->start != START_DOCUMENT ? place.row : place.document, path, &last);
    if (last != path->steps[g_strv_length(path->steps) - 1])
        type = json_pack("{s:s, s:o}", "type", "array", "items", type);
    ensure_field(record, last, type);
    note_purpose(place, record, last, purpose);
}

/* A factor, a sign, a version or an identifier that is no field of a datasource: its type is unknown. */
static void add_operand(Place place, const Path *path)
{
    if (path == NULL || path->steps == NULL)
        return;
    for (const Path *way = path; way != NULL; way = way->otherwise) {
        if (way->steps[1] == NULL &&
            (find_field(place.document, way->steps[0]) || find_field(place.row, way->steps[0])))
            return;
    }
    while (path->otherwise != NULL)
        path = path->otherwise;
    add_value(place, (Purpose){.path = path}, true,
              json_pack("[s, s, s, s, s]", "null", "boolean", "long", "double", "string"));
}

static Place place_of(Place top, const Mapping *mapping)
{
    const char *last = NULL;
    json_t *parent = mapping->rows ? ensure_parents(top.document, mapping->rows, &last) : NULL;
    if (parent == NULL)
        return top;
    top.row = ensure_record(parent, last, true);
    note_purpose(top, parent, last, (Purpose){mapping->rows, .gives_rows = true});
    return top;
}

static void add_fields(Place top, const Datasource *datasource)
{
    const Mapping *mapping = datasource->mapping;
    Place place = place_of(top, mapping);
    for (size_t i = 0; i < mapping->field_count; i++) {
        if (mapping->fields[i].kind != SOURCE_PATH)
            continue;
        const Field *field = &structure_fields(datasource->structure)[i];
        Purpose purpose = {mapping->fields[i].paths->pdata[0], field,
                           .round = field_list_has(&datasource->round, i)};
        Field written = document_schema_field(field);
        json_t *type = type_of(&written.type);
        /* The field that names a row's document is the same for all of its rows. */
        add_value(place, purpose, !field_list_has(&datasource->document, i),
                  field->null_branch == NO_BRANCH ? type : json_pack("[s, o]", "null", type));
    }
}

static void add_operands(Place top, const Mapping *mapping)
{
    Place place = place_of(top, mapping);
    for (size_t i = 0; i < mapping->field_count; i++) {
        for (guint k = 0; mapping->fields[i].kind == SOURCE_PRODUCT && k < mapping->fields[i].paths->len; k++)
            add_operand(place, mapping->fields[i].paths->pdata[k]);
    }
    for (guint i = 0; i < mapping->signs->len; i++)
        add_operand(place, ((const Sign *)mapping->signs->pdata[i])->path);
}

DocumentSchema document_schema_of(const Application *application)
{
    Place top = {record_new("deltaq.Document"), NULL, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (size_t slot = 0; slot < application->datasources->len; slot++)
        add_fields(top, datasource_at(application, slot));
    add_operand(top, application->document);
    add_operand(top, application->version);
    add_operand(top, application->id);
    for (size_t slot = 0; slot < application->datasources->len; slot++)
        add_operands(top, datasource_at(application, slot)->mapping);
    return (DocumentSchema){top.document, top.purposes};
}

void document_schema_clear(DocumentSchema *schema)
{
    json_decref(schema->record);
    g_hash_table_unref(schema->purposes);
}
