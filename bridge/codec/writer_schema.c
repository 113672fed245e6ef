#include "codec/writer_schema.h"

#include "base/limits.h"
#include "codec/type.h"

struct WriterSchema {
    json_t *sources;   /* an array */
    GPtrArray *owned;  /* the plans, and all that they point to */
    GHashTable *named; /* full name to Plan */
    const Plan *plan;
};

static void *allocate(WriterSchema *schema, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(schema->owned, memory);
    return memory;
}

static Plan *plan_new(WriterSchema *schema, PlanKind kind, json_t *json, size_t count)
{
    Plan *plan = allocate(schema, 1, sizeof(Plan));
    *plan = (Plan){kind, .count = count, .parts = allocate(schema, count, sizeof(Plan *)), .json = json};
    return plan;
}

static const Plan *plan_finish(Plan *plan)
{
    int below = 0;
    for (size_t i = 0; i < plan->count; i++)
        below = MAX(below, plan->parts[i]->height);
    plan->height = below + 1;
    return plan;
}

/* Gives the full name. Two of a registry's subjects may define the same type, so the later one counts. */
static const char *define(WriterSchema *schema, Plan *plan, const char *enclosing, Error **error)
{
    char *name = schema_definition_name(plan->json, enclosing);
    if (name == NULL) {
        error_raise(error, ERROR_USAGE, "invalid_schema",
                    "a record, enum or fixed needs a \"name\" that is an Avro name");
        return NULL;
    }
    g_ptr_array_add(schema->owned, name);
    if (strlen(name) > TYPE_NAME_BYTES_MAX) {
        error_raise(error, ERROR_USAGE, "schema_too_large", "a type's full name is longer than {limit} bytes",
                    fact_number("limit", TYPE_NAME_BYTES_MAX));
        return NULL;
    }
    g_hash_table_insert(schema->named, name, plan);
    json_object_set_new(plan->json, "name", json_string(name));
    json_object_del(plan->json, "namespace");
    return name;
}

/* Kafka Connect writes a precision of 64 where it knows none, and a negative scale where its source has one.
 */
static bool compile_decimal(const json_t *json, Plan *plan, Error **error)
{
    const json_t *scale = json_object_get(json, "scale");
    json_int_t places = json_integer_value(scale);
    if ((scale != NULL && !json_is_integer(scale)) || places > WRITTEN_DIGITS_MAX ||
        places < -WRITTEN_DIGITS_MAX)
        return error_raise(error, ERROR_USAGE, "invalid_schema",
                           "a decimal's \"scale\" must be an integer from {least} to {most}",
                           fact_number("least", -WRITTEN_DIGITS_MAX),
                           fact_number("most", WRITTEN_DIGITS_MAX));
    plan->kind = PLAN_DECIMAL;
    plan->type.decimal.scale = (int)places;
    return true;
}

/* A value is judged by the field that takes it, so that one which nobody wants rejects nothing. */
static const Plan *compile_scalar(WriterSchema *schema, json_t *json, const char *enclosing, Error **error)
{
    Plan *plan = plan_new(schema, PLAN_SCALAR, json, 0);
    bool decimal = g_strcmp0(schema_member(json, "logicalType"), "decimal") == 0;
    json_auto_t *plain = json_copy(json);
    if (decimal)
        json_object_del(plain, "logicalType");
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Field field = {0};
    if (!type_compile(&(TypeScope){enclosing, named, schema->owned}, plain, &field, error))
        return NULL;
    ValueType *type = &field.type;
    if (type->form == FORM_STRING)
        type->meaning = MEANING_PLAIN;
    plan->type = *type;
    if ((type->form == FORM_ENUM || type->form == FORM_FIXED) && !define(schema, plan, enclosing, error))
        return NULL;
    if (decimal && (type->form == FORM_BYTES || type->form == FORM_FIXED) &&
        !compile_decimal(json, plan, error))
        return NULL;
    return plan_finish(plan);
}

static const Plan *find_named(const WriterSchema *schema, const char *reference, const char *enclosing,
                              Error **error)
{
    g_autofree char *name = schema_reference_name(reference, enclosing);
    const Plan *plan = g_hash_table_lookup(schema->named, name);
    /* Java names a type of no namespace in this way from within one. */
    if (plan == NULL)
        plan = g_hash_table_lookup(schema->named, reference);
    if (plan == NULL)
        error_raise(error, ERROR_USAGE, "unknown_type", "unknown type \"{type}\"",
                    fact_text("type", reference));
    return plan;
}

/* What stands in a type's JSON for one of its parts, which was written as `json`. */
static json_t *in_full(const Plan *part, json_t *json)
{
    return part->height > 0 && part->height <= NESTING_MAX ? part->json : json;
}

/* Connectors write names that Avro forbids, but none that would grow as JSON. */
static bool needs_no_escapes(const char *name)
{
    while ((uint8_t)*name >= ' ' && *name != '"' && *name != '\\')
        name++;
    return *name == '\0';
}

// NOLINTBEGIN(misc-no-recursion): schema_load bounds the depth

static const Plan *compile(WriterSchema *schema, json_t *json, const char *enclosing, Error **error);

static const Plan *compile_member(WriterSchema *schema, json_t *object, const char *member,
                                  const char *enclosing, Error **error)
{
    json_t *json = json_object_get(object, member);
    const Plan *plan = compile(schema, json, enclosing, error);
    if (plan != NULL)
        json_object_set(object, member, in_full(plan, json));
    return plan;
}

static const Plan *compile_record(WriterSchema *schema, json_t *json, const char *enclosing, Error **error)
{
    const json_t *fields = json_object_get(json, "fields");
    Plan *plan = plan_new(schema, PLAN_RECORD, json, json_array_size(fields));
    plan->names = allocate(schema, plan->count, sizeof(Slice));
    const char *record = define(schema, plan, enclosing, error);
    if (record == NULL)
        return NULL;
    bool valid = json_is_array(fields);
    for (size_t i = 0; valid && i < plan->count; i++) {
        json_t *field = json_array_get(fields, i);
        const char *name = schema_member(field, "name");
        plan->names[i] = slice_of_text(name);
        valid = name != NULL && needs_no_escapes(name);
        if (valid && (plan->parts[i] = compile_member(schema, field, "type", record, error)) == NULL) {
            error_prefix(error, "field %s", name);
            return NULL;
        }
    }
    if (valid)
        return plan_finish(plan);
    error_raise(error, ERROR_USAGE, "invalid_schema",
                "the record {record} needs \"fields\", each with a \"name\"", fact_text("record", record));
    return NULL;
}

static const Plan *compile_union(WriterSchema *schema, json_t *json, const char *enclosing, Error **error)
{
    Plan *plan = plan_new(schema, PLAN_UNION, json, json_array_size(json));
    for (size_t i = 0; i < plan->count; i++) {
        json_t *branch = json_array_get(json, i);
        if ((plan->parts[i] = compile(schema, branch, enclosing, error)) == NULL)
            return NULL;
        json_array_set(json, i, in_full(plan->parts[i], branch));
    }
    return plan_finish(plan);
}

static const Plan *compile(WriterSchema *schema, json_t *json, const char *enclosing, Error **error)
{
    if (json_is_array(json))
        return compile_union(schema, json, enclosing, error);
    const char *kind = json_is_object(json) ? schema_member(json, "type") : schema_string(json);
    if (kind == NULL) {
        error_raise(error, ERROR_USAGE, "invalid_schema", "\"type\" must name an Avro type");
        return NULL;
    }
    if (schema_primitive(kind) || g_str_equal(kind, "enum") || g_str_equal(kind, "fixed"))
        return compile_scalar(schema, json, enclosing, error);
    if (g_str_equal(kind, "record"))
        return compile_record(schema, json, enclosing, error);
    bool array = g_str_equal(kind, "array");
    if (!array && !g_str_equal(kind, "map"))
        return find_named(schema, kind, enclosing, error);
    Plan *plan = plan_new(schema, array ? PLAN_ARRAY : PLAN_MAP, json, 1);
    plan->parts[0] = compile_member(schema, json, array ? "items" : "values", enclosing, error);
    return plan->parts[0] ? plan_finish(plan) : NULL;
}

// NOLINTEND(misc-no-recursion)

WriterSchema *writer_schema_new(const char *const *texts, Error **error)
{
    g_autoptr(WriterSchema) schema = g_new(WriterSchema, 1);
    *schema = (WriterSchema){json_array(), g_ptr_array_new_with_free_func(g_free),
                             g_hash_table_new(g_str_hash, g_str_equal), NULL};
    for (int64_t values_left = SCHEMA_VALUES_MAX; *texts != NULL; texts++) {
        json_t *json = schema_load_part(slice_of_text(*texts), &values_left, error);
        if (json == NULL)
            return NULL;
        json_array_append_new(schema->sources, json);
        if ((schema->plan = compile(schema, json, "", error)) == NULL)
            return NULL;
    }
    return g_steal_pointer(&schema);
}

void writer_schema_free(WriterSchema *schema)
{
    if (schema == NULL)
        return;
    g_hash_table_unref(schema->named);
    g_ptr_array_unref(schema->owned);
    json_decref(schema->sources);
    g_free(schema);
}

const Plan *writer_schema_plan(const WriterSchema *schema)
{
    return schema->plan;
}
