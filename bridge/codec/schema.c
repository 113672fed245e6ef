#include "codec/schema.h"

#include "base/limits.h"
#include "codec/text.h"

/* On the text, since the tree would take up to a hundred times its size. */
static bool check_shape(Slice text, int64_t *values_left, Error **error)
{
    bool quoted = false;
    int64_t depth = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        quoted ^= byte == '"';
        if (quoted) {
            i += byte == '\\';
            continue;
        }
        bool opens = byte == '[' || byte == '{';
        depth += opens - (byte == ']' || byte == '}');
        if (depth > NESTING_MAX)
            return error_raise(error, ERROR_USAGE, "schema_too_large",
                               "the schema nests deeper than {limit} levels",
                               fact_number("limit", NESTING_MAX));
        if ((opens || byte == ',') && --*values_left < 0)
            return error_raise(error, ERROR_USAGE, "schema_too_large",
                               "the schema has more than {limit} values",
                               fact_number("limit", SCHEMA_VALUES_MAX));
    }
    return true;
}

json_t *schema_load_part(Slice text, int64_t *values_left, Error **error)
{
    if (text.size > SCHEMA_SOURCE_BYTES_MAX) {
        error_raise(error, ERROR_USAGE, "schema_too_large", "the schema is larger than {limit} bytes",
                    fact_number("limit", SCHEMA_SOURCE_BYTES_MAX));
        return NULL;
    }
    text = text_without_bom(text);
    if (!check_shape(text, values_left, error))
        return NULL;
    json_error_t fault;
    json_t *schema = json_loadb(text.size > 0 ? (const char *)text.data : "", text.size,
                                JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (schema == NULL)
        error_raise(error, ERROR_USAGE, "invalid_schema",
                    "the schema is not valid JSON: line {line}: {problem}", fact_number("line", fault.line),
                    fact_text("problem", fault.text));
    return schema;
}

json_t *schema_load(Slice text, Error **error)
{
    return schema_load_part(text, &(int64_t){SCHEMA_VALUES_MAX}, error);
}

char *schema_dump(const json_t *schema)
{
    size_t size = json_dumpb(schema, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
    char *text = g_malloc0(size + 1);
    json_dumpb(schema, text, size, JSON_COMPACT | JSON_ENCODE_ANY);
    return text;
}

const char *schema_string(const json_t *json)
{
    const char *text = json_string_value(json);
    return text != NULL && strlen(text) == json_string_length(json) ? text : NULL;
}

const char *schema_member(const json_t *object, const char *name)
{
    return schema_string(json_object_get(object, name));
}

bool schema_primitive(const char *type)
{
    static const char *const names[] = {"null",   "boolean", "int",    "long", "float",
                                        "double", "bytes",   "string", NULL};
    return g_strv_contains(names, type);
}

bool schema_name_valid(const char *name, bool dotted)
{
    bool first = true;
    for (const char *at = name; at != NULL && *at != '\0'; at++) {
        bool separator = dotted && !first && *at == '.';
        if (!separator && !g_ascii_isalpha(*at) && *at != '_' && (first || !g_ascii_isdigit(*at)))
            return false;
        first = separator;
    }
    return !first;
}

char *schema_reference_name(const char *name, const char *enclosing)
{
    const char *dot = strrchr(enclosing, '.');
    if (dot == NULL || strchr(name, '.') != NULL)
        return g_strdup(name);
    return g_strdup_printf("%.*s.%s", (int)(dot - enclosing), enclosing, name);
}

char *schema_definition_name(const json_t *definition, const char *enclosing)
{
    const char *name = schema_member(definition, "name");
    const char *space = schema_member(definition, "namespace");
    if (name == NULL || schema_primitive(name))
        return NULL;
    g_autofree char *within =
        space == NULL ? g_strdup(enclosing) : g_strconcat(space, *space ? "." : "", NULL);
    g_autofree char *full = schema_reference_name(name, within);
    return schema_name_valid(full, true) ? g_steal_pointer(&full) : NULL;
}
