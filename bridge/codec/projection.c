#include "codec/projection.h"

#include "codec/schema.h"

struct Projection {
    json_t *record;
    char *source_name; /* in full */
    json_t *source_fields;
    json_t *unwritten; /* by full name: the definitions of enums and fixed types that no kept field has yet */
};

static bool is_definition(const json_t *type)
{
    const char *kind = schema_member(type, "type");
    return g_strcmp0(kind, "enum") == 0 || g_strcmp0(kind, "fixed") == 0;
}

/* The full name of an enum or fixed type, whether this defines it or refers to it; else NULL. */
static char *name_of(const Projection *projection, const json_t *type)
{
    if (is_definition(type))
        return schema_definition_name(type, projection->source_name);
    const char *kind = json_is_object(type) ? schema_member(type, "type") : schema_string(type);
    return schema_primitive(kind) ? NULL : schema_reference_name(kind, projection->source_name);
}

static void note_definition(Projection *projection, json_t *type)
{
    g_autofree char *name = is_definition(type) ? name_of(projection, type) : NULL;
    if (name != NULL)
        json_object_set(projection->unwritten, name, type);
}

/* It stays in its namespace, so all names within it keep their meaning. */
static void rename_record(Projection *projection, const char *suffix)
{
    g_autoptr(GString) name = g_string_append(g_string_new(projection->source_name), suffix);
    while (json_object_get(projection->unwritten, name->str) != NULL)
        g_string_append_c(name, '_');
    json_object_set_new(projection->record, "name", json_string(name->str));
    json_object_del(projection->record, "namespace");
    json_object_del(projection->record, "aliases");
}

Projection *projection_new(const Structure *source, const char *suffix)
{
    Projection *projection = g_new(Projection, 1);
    json_t *record = schema_load(slice_of_text(structure_text(source)), NULL);
    *projection = (Projection){
        .record = record,
        .source_name = schema_definition_name(record, ""),
        .source_fields = json_incref(json_object_get(record, "fields")),
        .unwritten = json_object(),
    };
    json_object_set_new(record, "fields", json_array());
    for (size_t i = 0; i < json_array_size(projection->source_fields); i++) {
        json_t *type = json_object_get(json_array_get(projection->source_fields, i), "type");
        note_definition(projection, type);
        for (size_t branch = 0; branch < json_array_size(type); branch++)
            note_definition(projection, json_array_get(type, branch));
    }
    if (*suffix != '\0')
        rename_record(projection, suffix);
    return projection;
}

void projection_free(Projection *projection)
{
    if (projection == NULL)
        return;
    json_decref(projection->record);
    json_decref(projection->source_fields);
    json_decref(projection->unwritten);
    g_free(projection->source_name);
    g_free(projection);
}

/* Avro wants a named type defined where it is first used, and only named after that. */
static json_t *placed(Projection *projection, json_t *type)
{
    g_autofree char *name = name_of(projection, type);
    if (name == NULL)
        return json_incref(type);
    json_t *definition = json_incref(json_object_get(projection->unwritten, name));
    json_object_del(projection->unwritten, name);
    return definition ? definition : json_string(name);
}

void projection_keep(Projection *projection, size_t field)
{
    json_t *kept = json_array_get(projection->source_fields, field);
    json_t *type = json_object_get(kept, "type");
    for (size_t branch = 0; branch < json_array_size(type); branch++)
        json_array_set_new(type, branch, placed(projection, json_array_get(type, branch)));
    if (!json_is_array(type))
        json_object_set_new(kept, "type", placed(projection, type));
    json_array_append(json_object_get(projection->record, "fields"), kept);
}

void projection_add(Projection *projection, const char *name, json_t *type)
{
    json_array_append_new(json_object_get(projection->record, "fields"),
                          json_pack("{s:s, s:o}", "name", name, "type", type));
}

Structure *projection_finish(const Projection *projection)
{
    Structure *structure = structure_compile(projection->record, NULL);
    g_assert(structure != NULL);
    return structure;
}
