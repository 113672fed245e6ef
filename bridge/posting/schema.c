#include "posting/schema.h"

#include "codec/fingerprint.h"
#include "codec/schema.h"
#include "posting/document_schema.h"
#include "posting/posting.h"

static const char head_schema[] =
    "{\"type\":\"record\",\"name\":\"deltaq.Posting\",\"fields\":["
    "{\"name\":\"document\",\"type\":\"string\"},"
    "{\"name\":\"posted_at\",\"type\":[\"null\",{\"type\":\"long\",\"logicalType\":\"timestamp-micros\"}],"
    "\"default\":null},"
    "{\"name\":\"id\",\"type\":[\"null\",\"string\"],\"default\":null}]}";

Structure *posting_head_structure(void)
{
    return structure_parse(slice_of_text(head_schema), NULL);
}

/* Moves a named type, or a reference to one, into `space`. */
static void move_type(json_t *type, const char *enclosing, const char *space)
{
    json_t *word = json_is_object(type) ? json_object_get(type, "type") : type;
    const char *kind = json_string_value(word);
    if (schema_primitive(kind))
        return;
    bool defined = g_str_equal(kind, "record") || g_str_equal(kind, "enum") || g_str_equal(kind, "fixed");
    g_autofree char *name =
        defined ? schema_definition_name(type, enclosing) : schema_reference_name(kind, enclosing);
    g_autofree char *moved = g_strconcat(space, ".", name, NULL);
    json_string_set(defined ? json_object_get(type, "name") : word, moved);
    json_object_del(type, "namespace");
    json_object_del(type, "aliases");
}

/* A schema may define a name only once, so each datasource's types get a namespace of their own. */
static json_t *row_schema(const Datasource *datasource, const char *member)
{
    json_t *record = schema_load(slice_of_text(structure_text(datasource->structure)), NULL);
    g_autofree char *name = schema_definition_name(record, "");
    g_autofree char *space = g_strdup_printf("deltaq.%s.row", member);
    const json_t *fields = json_object_get(record, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *type = json_object_get(json_array_get(fields, i), "type");
        if (!json_is_array(type))
            move_type(type, name, space);
        for (size_t branch = 0; branch < json_array_size(type); branch++)
            move_type(json_array_get(type, branch), name, space);
    }
    move_type(record, "", space);
    return record;
}

static json_t *image_field(Side side, json_t *row)
{
    return json_pack("{s:s, s:[s, o], s:n}", "name", side_name(side), "type", "null", row, "default");
}

static json_t *datasource_field(const Datasource *datasource, const char *member)
{
    json_t *row = row_schema(datasource, member);
    json_t *reference = json_string(schema_member(row, "name"));
    json_t *change =
        json_pack("{s:s, s:s++, s:[o, o]}", "type", "record", "name", "deltaq.", member, ".Change", "fields",
                  image_field(SIDE_BEFORE, row), image_field(SIDE_AFTER, reference));
    return json_pack("{s:s, s:{s:s, s:o}, s:[]}", "name", member, "type", "type", "array", "items", change,
                     "default");
}

static char *member_name(const char *datasource, GPtrArray *taken)
{
    GString *name = g_string_new(g_ascii_isdigit(*datasource) ? "_" : "");
    for (const char *at = datasource; *at != '\0'; at++)
        g_string_append_c(name, g_ascii_isalnum(*at) ? *at : '_');
    while (g_ptr_array_find_with_equal_func(taken, name->str, g_str_equal, NULL))
        g_string_append_c(name, '_');
    return g_string_free(name, FALSE);
}

GPtrArray *posting_member_names(const GPtrArray *datasources)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < datasources->len; i++)
        g_ptr_array_add(names, member_name(((const Datasource *)datasources->pdata[i])->name, names));
    return names;
}

static char *schema_of(const GPtrArray *datasources)
{
    g_autoptr(GPtrArray) names = posting_member_names(datasources);
    json_t *members = json_array();
    for (size_t slot = 0; slot < datasources->len; slot++)
        json_array_append_new(members, datasource_field(datasources->pdata[slot], names->pdata[slot]));
    json_auto_t *posting = schema_load(slice_of_text(head_schema), NULL);
    json_array_append_new(json_object_get(posting, "fields"),
                          json_pack("{s:s, s:{s:s, s:s, s:o}}", "name", "changes", "type", "type", "record",
                                    "name", "deltaq.Changes", "fields", members));
    return schema_dump(posting);
}

char *posting_schema_text(const Application *application)
{
    if (application->input != INPUT_DOCUMENTS)
        return schema_of(application->datasources);
    g_auto(DocumentSchema) schema = document_schema_of(application);
    return schema_dump(schema.record);
}

uint64_t posting_fingerprint(const GPtrArray *datasources)
{
    g_autofree char *schema = schema_of(datasources);
    uint64_t fingerprint = 0;
    bool valid = fingerprint_of_schema(schema, &fingerprint, NULL);
    g_assert(valid);
    return fingerprint;
}
