#include "codec/structure.h"

#include "base/limits.h"
#include "codec/scan.h"
#include "codec/type.h"
#include "codec/value.h"

struct Structure {
    Field *fields;
    size_t field_count;
    char *text;
    json_t *schema;      /* the fields' names point into it */
    GHashTable *by_name; /* to Field */
    GPtrArray *owned;
};

/* The bytes of "0.00" are a legal decimal too, but hardly the one that was meant. */
static bool reads_as_number(Slice text)
{
    Decimal ignored = 0;
    return (text.size > 1 || slice_equal(text, slice_of_text("0"))) &&
           decimal_parse(text, (DecimalType){.precision = DECIMAL_DIGITS_MAX}, true, &ignored) == DECIMAL_OK;
}

/* A default is a value of the underlying type, whatever the logical type. */
static bool encode_default(const Field *field, const json_t *json, Buffer *out, Error **error)
{
    if (json_is_null(json))
        return value_put_null(field, out, error);
    TokenKind kind = json_is_string(json)    ? TOKEN_STRING
                     : json_is_number(json)  ? TOKEN_NUMBER
                     : json_is_boolean(json) ? TOKEN_BOOLEAN
                     : json_is_array(json)   ? TOKEN_ARRAY
                                             : TOKEN_OBJECT;
    g_autofree char *dumped = schema_dump(json);
    Slice text = kind == TOKEN_STRING ? slice_of(json_string_value(json), json_string_length(json))
                                      : slice_of_text(dumped);
    if (field->type.meaning == MEANING_DECIMAL && (kind != TOKEN_STRING || reads_as_number(text))) {
        error_raise(error, ERROR_USAGE, "invalid_default",
                    "Avro takes a decimal's default as bytes, not as a number like {value}",
                    fact_text("value", dumped));
        return error_hint(error, "write the unscaled value in two's complement: zero is \"\\u0000\"");
    }
    Field underlying = *field;
    underlying.type.meaning = MEANING_PLAIN;
    Token token = {.text = text.data, .size = (uint32_t)text.size, .kind = kind};
    return value_from_token(&underlying, &token, false, out, error);
}

static bool compile_default(Structure *structure, Field *field, const json_t *json, Error **error)
{
    g_auto(Buffer) encoded = {0};
    buffer_reserve(&encoded, 0);
    if (!encode_default(field, json, &encoded, error)) {
        error_prefix(error, "default");
        if (error != NULL)
            (*error)->kind = ERROR_USAGE;
        return false;
    }
    Field named = *field;
    named.name = slice_of_text("default");
    Cursor cursor = cursor_of(buffer_slice(&encoded));
    g_auto(Buffer) scratch = {0};
    Slice value;
    g_autoptr(Error) fault = NULL;
    if (!scan_shortest(&named, 1, &cursor, &value, &scratch, &fault))
        return error_raise(error, ERROR_USAGE, "invalid_default", "{reason}",
                           fact_text("reason", fault->message));
    /* One byte more, so that the empty encoding of a null is not an absent one. */
    uint8_t *kept = memcpy(g_malloc(value.size + 1), value.data, value.size);
    g_ptr_array_add(structure->owned, kept);
    field->default_value = slice_of(kept, value.size);
    return true;
}

static bool check_aliases(const json_t *owner, Error **error)
{
    const json_t *aliases = json_object_get(owner, "aliases");
    bool valid = aliases == NULL || json_is_array(aliases);
    for (size_t i = 0; i < json_array_size(aliases); i++)
        valid = valid && schema_string(json_array_get(aliases, i)) != NULL;
    return valid ||
           error_raise(error, ERROR_USAGE, "invalid_schema", "\"aliases\" must be an array of names");
}

static bool compile_field(Structure *structure, TypeScope *scope, const json_t *json, Error **error)
{
    Field *field = &structure->fields[structure->field_count++];
    const char *name = schema_member(json, "name");
    if (!schema_name_valid(name, false)) {
        error_raise(error, ERROR_USAGE, "invalid_schema", "field {position}: \"{name}\" is not an Avro name",
                    fact_number("position", (int64_t)structure->field_count),
                    fact_text("name", name ? name : ""));
        return error_hint(error,
                          "a name has ASCII letters, digits and underscores, and starts with no digit");
    }
    if (!g_hash_table_insert(structure->by_name, (char *)name, field))
        return error_raise(error, ERROR_USAGE, "invalid_schema", "field {field}: is defined twice",
                           fact_text("field", name));
    field->name = slice_of_text(name);
    const json_t *fallback = json_object_get(json, "default");
    if (!check_aliases(json, error) || !type_compile(scope, json_object_get(json, "type"), field, error) ||
        (fallback != NULL && !compile_default(structure, field, fallback, error)))
        return error_prefix(error, "field %s", name);
    return true;
}

static bool compile_record(Structure *structure, Error **error)
{
    const json_t *fields = json_object_get(structure->schema, "fields");
    if (g_strcmp0(schema_member(structure->schema, "type"), "record") != 0 || json_array_size(fields) == 0) {
        error_raise(error, ERROR_USAGE, "invalid_schema", "the schema is not a record with fields");
        return error_hint(error, "write {\"type\": \"record\", \"name\": \"Row\", \"fields\": [...]}");
    }
    g_autofree char *name = schema_definition_name(structure->schema, "");
    if (name == NULL)
        return error_raise(error, ERROR_USAGE, "invalid_schema",
                           "the record needs a \"name\" that is an Avro name");
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    TypeScope scope = {.record = name, .named = named, .owned = structure->owned};
    structure->fields = g_new0(Field, json_array_size(fields));
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (!compile_field(structure, &scope, json_array_get(fields, i), error))
            return false;
    return check_aliases(structure->schema, error);
}

Structure *structure_compile(json_t *schema, Error **error)
{
    g_autoptr(Structure) structure = g_new0(Structure, 1);
    structure->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    structure->owned = g_ptr_array_new_with_free_func(g_free);
    structure->schema = json_incref(schema);
    structure->text = schema_dump(schema);
    return compile_record(structure, error) ? g_steal_pointer(&structure) : NULL;
}

Structure *structure_parse(Slice json, Error **error)
{
    json_auto_t *schema = schema_load(json, error);
    if (schema == NULL)
        return NULL;
    if (json_dumpb(schema, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) > SCHEMA_BYTES_MAX) {
        error_raise(error, ERROR_USAGE, "schema_too_large", "the schema is larger than {limit} bytes",
                    fact_number("limit", SCHEMA_BYTES_MAX));
        error_hint(error, "every package carries it: shorten its \"doc\" texts, or split the datasource");
        return NULL;
    }
    return structure_compile(schema, error);
}

void structure_free(Structure *structure)
{
    if (structure == NULL)
        return;
    g_hash_table_unref(structure->by_name);
    g_ptr_array_unref(structure->owned);
    json_decref(structure->schema);
    g_free(structure->text);
    g_free(structure->fields);
    g_free(structure);
}

const char *structure_text(const Structure *structure)
{
    return structure->text;
}

size_t structure_field_count(const Structure *structure)
{
    return structure->field_count;
}

const Field *structure_fields(const Structure *structure)
{
    return structure->fields;
}

const char *structure_field_name(const Structure *structure, size_t field)
{
    return (const char *)structure->fields[field].name.data;
}

int structure_find(const Structure *structure, const char *name)
{
    const Field *field = g_hash_table_lookup(structure->by_name, name);
    return field ? (int)(field - structure->fields) : -1;
}

bool structure_field_summable(const Structure *structure, size_t field)
{
    const ValueType *type = &structure->fields[field].type;
    bool number = type->form == FORM_INT || type->form == FORM_LONG || type->form == FORM_FLOAT ||
                  type->form == FORM_DOUBLE;
    return type->meaning == MEANING_DECIMAL || (type->meaning == MEANING_PLAIN && number);
}

bool structure_field_decimal(const Structure *structure, size_t field)
{
    return structure->fields[field].type.meaning == MEANING_DECIMAL;
}
