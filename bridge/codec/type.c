#include "codec/type.h"

#include "base/calendar.h"
#include "base/limits.h"

static const ValueType primitives[] = {
    {.name = "null", .form = FORM_NULL},
    {.name = "boolean", .form = FORM_BOOLEAN},
    {.name = "int", .form = FORM_INT, .least = INT32_MIN, .most = INT32_MAX},
    {.name = "long", .form = FORM_LONG, .least = INT64_MIN, .most = INT64_MAX},
    {.name = "float", .form = FORM_FLOAT, .size = sizeof(float)},
    {.name = "double", .form = FORM_DOUBLE, .size = sizeof(double)},
    {.name = "bytes", .form = FORM_BYTES},
    {.name = "string", .form = FORM_STRING},
};

static const ValueType logical_types[] = {
    {.name = "date", .form = FORM_INT, .meaning = MEANING_DATE},
    {.name = "time-millis", .form = FORM_INT, .meaning = MEANING_TIME, .places = 3},
    {.name = "time-micros", .form = FORM_LONG, .meaning = MEANING_TIME, .places = 6},
    {.name = "timestamp-millis", .form = FORM_LONG, .meaning = MEANING_TIMESTAMP, .places = 3},
    {.name = "timestamp-micros", .form = FORM_LONG, .meaning = MEANING_TIMESTAMP, .places = 6},
    {.name = "timestamp-nanos", .form = FORM_LONG, .meaning = MEANING_TIMESTAMP, .places = 9},
    {.name = "local-timestamp-millis",
     .form = FORM_LONG,
     .meaning = MEANING_TIMESTAMP,
     .places = 3,
     .local = true},
    {.name = "local-timestamp-micros",
     .form = FORM_LONG,
     .meaning = MEANING_TIMESTAMP,
     .places = 6,
     .local = true},
    {.name = "local-timestamp-nanos",
     .form = FORM_LONG,
     .meaning = MEANING_TIMESTAMP,
     .places = 9,
     .local = true},
    {.name = "uuid", .form = FORM_STRING, .meaning = MEANING_UUID},
    {.name = "uuid", .form = FORM_FIXED, .meaning = MEANING_UUID, .size = UUID_BYTES},
    {.name = "duration", .form = FORM_FIXED, .meaning = MEANING_DURATION, .size = DURATION_BYTES},
};

static bool refuse_nested(const char *what, Error **error)
{
    error_raise(error, ERROR_USAGE, "schema_not_flat", "{found} is not allowed in a flat record",
                fact_text("found", what));
    return error_hint(error,
                      "give each value a field of its own, and repeated rows a datasource of their own");
}

static bool read_integer(const json_t *schema, const char *member, int64_t least, int64_t most, int *value,
                         Error **error)
{
    const json_t *json = json_object_get(schema, member);
    if (!json_is_integer(json) || json_integer_value(json) < least || json_integer_value(json) > most)
        return error_raise(
            error, ERROR_USAGE, "invalid_schema", "\"{member}\" must be an integer from {least} to {most}",
            fact_text("member", member), fact_number("least", least), fact_number("most", most));
    *value = (int)json_integer_value(json);
    return true;
}

static bool compile_decimal(const json_t *schema, ValueType *type, Error **error)
{
    DecimalType *decimal = &type->decimal;
    if (type->form != FORM_BYTES && type->form != FORM_FIXED)
        return error_raise(error, ERROR_USAGE, "invalid_schema",
                           "a decimal must be of type bytes or fixed, not {type}",
                           fact_text("type", type->name));
    if (!read_integer(schema, "precision", 1, DECIMAL_DIGITS_MAX, &decimal->precision, error))
        return false;
    if (json_object_get(schema, "scale") &&
        !read_integer(schema, "scale", 0, decimal->precision, &decimal->scale, error))
        return false;
    type->name = "decimal";
    type->meaning = MEANING_DECIMAL;
    type->bound = decimal_bound(decimal->precision);
    size_t needed = decimal_size(type->bound - 1);
    if (type->form == FORM_FIXED && type->size < needed)
        return error_raise(error, ERROR_USAGE, "invalid_schema",
                           "a decimal of {precision} digits needs a size of {needed}, not {size}",
                           fact_number("precision", decimal->precision),
                           fact_number("needed", (int64_t)needed), fact_number("size", (int64_t)type->size));
    return true;
}

/* As Avro prescribes, a logical type that is unknown for the underlying type is ignored. */
static bool compile_meaning(const json_t *schema, ValueType *type, Error **error)
{
    const char *name = schema_member(schema, "logicalType");
    if (g_strcmp0(name, "decimal") == 0)
        return compile_decimal(schema, type, error);
    for (const ValueType *known = logical_types; known < logical_types + G_N_ELEMENTS(logical_types);
         known++) {
        if (g_strcmp0(name, known->name) != 0 || known->form != type->form || known->size != type->size)
            continue;
        bool time = known->meaning == MEANING_TIME;
        ValueType underlying = *type;
        *type = *known;
        type->least = time ? 0 : underlying.least;
        type->most = time ? calendar_units_per_day(known->places) - 1 : underlying.most;
    }
    return true;
}

static bool compile_enum(TypeScope *scope, const json_t *schema, ValueType *type, Error **error)
{
    const json_t *list = json_object_get(schema, "symbols");
    size_t count = json_array_size(list);
    if (count == 0)
        return error_raise(error, ERROR_USAGE, "invalid_schema", "an enum needs \"symbols\"");
    Slice *symbols = g_new(Slice, count);
    g_ptr_array_add(scope->owned, symbols);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        const char *symbol = schema_string(json_array_get(list, i));
        if (!schema_name_valid(symbol, false))
            return error_raise(error, ERROR_USAGE, "invalid_schema",
                               "symbol {position} of the enum is not an Avro name",
                               fact_number("position", (int64_t)(i + 1)));
        if (!g_hash_table_insert(seen, (char *)symbol, &symbols[i]))
            return error_raise(error, ERROR_USAGE, "invalid_schema", "the enum has the symbol {symbol} twice",
                               fact_text("symbol", symbol));
        symbols[i] = slice_of_text(symbol);
    }
    *type = (ValueType){.name = "enum", .form = FORM_ENUM, .most = (int64_t)count - 1, .symbols = symbols};
    const char *fallback = schema_member(schema, "default");
    type->fallback = fallback ? g_hash_table_lookup(seen, fallback) : NULL;
    return type->fallback != NULL || json_object_get(schema, "default") == NULL ||
           error_raise(error, ERROR_USAGE, "invalid_default", "the enum's default is not one of its symbols");
}

static bool compile_fixed(const json_t *schema, ValueType *type, Error **error)
{
    int size = 0;
    if (!read_integer(schema, "size", 1, ROW_BYTES_MAX, &size, error))
        return false;
    *type = (ValueType){.name = "fixed", .form = FORM_FIXED, .size = (size_t)size};
    return compile_meaning(schema, type, error);
}

static bool compile_definition(TypeScope *scope, const json_t *schema, const char *kind, ValueType *type,
                               Error **error)
{
    g_autofree char *name = schema_definition_name(schema, scope->record);
    if (name == NULL)
        return error_raise(error, ERROR_USAGE, "invalid_schema",
                           "the {type} needs a \"name\" that is an Avro name", fact_text("type", kind));
    if (g_str_equal(name, scope->record) || g_hash_table_contains(scope->named, name)) {
        error_raise(error, ERROR_USAGE, "invalid_schema", "the type {type} is defined twice",
                    fact_text("type", name));
        return error_hint(error, "to use it again, give just its name as the type");
    }
    if (!(g_str_equal(kind, "enum") ? compile_enum(scope, schema, type, error)
                                    : compile_fixed(schema, type, error)))
        return false;
    g_hash_table_insert(scope->named, g_steal_pointer(&name), g_memdup2(type, sizeof *type));
    return true;
}

static bool compile_reference(const TypeScope *scope, const char *reference, ValueType *type, Error **error)
{
    g_autofree char *name = schema_reference_name(reference, scope->record);
    if (g_str_equal(name, scope->record))
        return refuse_nested("recursion", error);
    const ValueType *named = g_hash_table_lookup(scope->named, name);
    if (named == NULL) {
        error_raise(error, ERROR_USAGE, "unknown_type", "unknown type \"{type}\"",
                    fact_text("type", reference));
        return error_hint(error,
                          "a logical type is written like {\"type\": \"int\", \"logicalType\": \"date\"}, "
                          "and an enum or fixed must be defined before it is named");
    }
    *type = *named;
    return true;
}

static bool compile_single(TypeScope *scope, const json_t *schema, ValueType *type, Error **error)
{
    const char *kind = json_is_object(schema) ? schema_member(schema, "type") : schema_string(schema);
    if (kind == NULL)
        return error_raise(error, ERROR_USAGE, "invalid_schema", "\"type\" must name an Avro type");
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++) {
        if (g_str_equal(kind, primitives[i].name)) {
            *type = primitives[i];
            return compile_meaning(schema, type, error);
        }
    }
    if (g_str_equal(kind, "enum") || g_str_equal(kind, "fixed"))
        return compile_definition(scope, schema, kind, type, error);
    if (g_str_equal(kind, "record"))
        return refuse_nested("a nested record", error);
    if (g_str_equal(kind, "array") || g_str_equal(kind, "map"))
        return refuse_nested(g_str_equal(kind, "map") ? "a map" : "an array", error);
    return compile_reference(scope, kind, type, error);
}

static bool refuse_union(Error **error)
{
    error_raise(error, ERROR_USAGE, "schema_not_flat", "a union must be one type, or one type and null");
    return error_hint(error, "give each of the types a nullable field of its own");
}

bool type_compile(TypeScope *scope, const json_t *schema, Field *field, Error **error)
{
    field->null_branch = field->value_branch = NO_BRANCH;
    if (!json_is_array(schema))
        return compile_single(scope, schema, &field->type, error);
    for (size_t i = 0; i < json_array_size(schema); i++) {
        ValueType type = {0};
        if (!compile_single(scope, json_array_get(schema, i), &type, error))
            return false;
        int *branch = type.form == FORM_NULL ? &field->null_branch : &field->value_branch;
        if (*branch != NO_BRANCH)
            return refuse_union(error);
        *branch = (int)i;
        if (type.form != FORM_NULL)
            field->type = type;
    }
    return field->value_branch != NO_BRANCH || refuse_union(error);
}
