#include "codec/conversion.h"

#include "codec/schema.h"
#include "codec/value.h"

typedef struct {
    const Field *from; /* NULL if the default stands in */
    const Field *to;
    int source;
    bool verbatim;
} FieldStep;

struct Conversion {
    size_t count;
    FieldStep steps[];
};

/* A name that `to` still has, or that an earlier field has claimed, is no alias. */
static int find_alias(const Structure *from, const Structure *to, const json_t *aliases, bool *claimed)
{
    for (size_t i = 0; i < json_array_size(aliases); i++) {
        const char *alias = schema_string(json_array_get(aliases, i));
        int source = structure_find(from, alias);
        if (source >= 0 && !claimed[source] && structure_find(to, alias) < 0) {
            claimed[source] = true;
            return source;
        }
    }
    return NO_SOURCE;
}

int *conversion_sources(const Structure *from, const Structure *to)
{
    json_auto_t *schema = json_loads(structure_text(to), JSON_ALLOW_NUL, NULL);
    const json_t *fields = json_object_get(schema, "fields");
    g_autofree bool *claimed = g_new0(bool, structure_field_count(from));
    int *sources = g_new(int, structure_field_count(to));
    for (size_t i = 0; i < structure_field_count(to); i++) {
        sources[i] = structure_find(from, structure_field_name(to, i));
        if (sources[i] < 0)
            sources[i] = find_alias(from, to, json_object_get(json_array_get(fields, i), "aliases"), claimed);
    }
    return sources;
}

static bool is_nullable(const Field *field)
{
    return field->null_branch != NO_BRANCH || field->type.form == FORM_NULL;
}

char *conversion_type_text(const Field *field)
{
    const ValueType *type = &field->type;
    GString *text = g_string_new(field->null_branch != NO_BRANCH ? "nullable " : "");
    g_string_append(text, type->name);
    if (type->meaning == MEANING_DECIMAL)
        g_string_append_printf(text, "(%d,%d)", type->decimal.precision, type->decimal.scale);
    if (type->form == FORM_FIXED)
        g_string_append_printf(text, " of %zu bytes", type->size);
    return g_string_free(text, FALSE);
}

/* The symbol's index in `to`, or -1. The search starts at its own index, where it mostly still is. */
static int64_t find_symbol(const ValueType *from, const ValueType *to, int64_t symbol)
{
    int64_t count = to->most + 1;
    for (int64_t i = symbol; i < symbol + count; i++)
        if (slice_equal(from->symbols[symbol], to->symbols[i % count]))
            return i % count;
    return -1;
}

static bool type_fits(const ValueType *from, const ValueType *to)
{
    if (from->meaning != to->meaning || from->places != to->places || from->local != to->local)
        return false;
    if (from->meaning == MEANING_DECIMAL)
        return to->decimal.scale >= from->decimal.scale &&
               to->decimal.precision - to->decimal.scale >= from->decimal.precision - from->decimal.scale;
    if (from->form == to->form)
        return from->size == to->size;
    return (from->form == FORM_INT && (to->form == FORM_LONG || to->form == FORM_DOUBLE)) ||
           (from->form == FORM_FLOAT && to->form == FORM_DOUBLE);
}

bool conversion_check(const Field *from, const Field *to, Error **error)
{
    if ((is_nullable(from) && !is_nullable(to)) ||
        (from->type.form != FORM_NULL && !type_fits(&from->type, &to->type))) {
        g_autofree char *was = conversion_type_text(from);
        g_autofree char *is = conversion_type_text(to);
        return error_raise(error, ERROR_REFUSED, "inconvertible",
                           "{found} cannot be converted exactly to {type}", fact_text("found", was),
                           fact_text("type", is));
    }
    for (int64_t symbol = 0; from->type.form == FORM_ENUM && symbol <= from->type.most; symbol++)
        if (find_symbol(&from->type, &to->type, symbol) < 0)
            return error_raise(error, ERROR_REFUSED, "inconvertible", "the enum loses the symbol {symbol}",
                               fact_slice("symbol", from->type.symbols[symbol]));
    return true;
}

static void put_content(const ValueType *from, const ValueType *to, Cursor *cursor, Buffer *out)
{
    if (from->meaning == MEANING_DECIMAL) {
        Decimal factor = decimal_bound(to->decimal.scale - from->decimal.scale);
        value_put_decimal(to, value_take_decimal(from, cursor) * factor, out);
    } else if (from->form == FORM_ENUM) {
        binary_put_long(out, find_symbol(from, to, cursor_long(cursor)));
    } else if (to->form == FORM_DOUBLE && from->form != FORM_DOUBLE) {
        value_put_real(
            to, from->form == FORM_INT ? (double)cursor_long(cursor) : value_take_real(from, cursor), out);
    } else {
        buffer_append(out, cursor_fixed(cursor, cursor_left(cursor)));
    }
}

void conversion_put_value(const Field *from, const Field *to, Slice value, Buffer *out)
{
    Cursor cursor;
    if (!value_open(from, value, &cursor)) {
        value_put_null(to, out, NULL);
        return;
    }
    value_put_branch(to, out);
    put_content(&from->type, &to->type, &cursor, out);
}

static bool symbols_stay(const ValueType *from, const ValueType *to)
{
    for (int64_t symbol = 0; from->form == FORM_ENUM && symbol <= from->most; symbol++)
        if (find_symbol(from, to, symbol) != symbol)
            return false;
    return true;
}

bool conversion_is_idle(const Field *from, const Field *to)
{
    return from->null_branch == to->null_branch && from->value_branch == to->value_branch &&
           from->type.form == to->type.form && symbols_stay(&from->type, &to->type) &&
           from->type.size == to->type.size && from->type.decimal.scale == to->type.decimal.scale;
}

static bool plan_step(FieldStep *step, const Structure *from, Error **error)
{
    if (step->source == NO_SOURCE)
        return step->to->default_value.data != NULL ||
               error_raise(error, ERROR_REFUSED, "inconvertible", "is not in these rows, and has no default");
    step->from = &structure_fields(from)[step->source];
    step->verbatim = conversion_is_idle(step->from, step->to);
    return conversion_check(step->from, step->to, error);
}

Conversion *conversion_new(const Structure *from, const Structure *to, Error **error)
{
    size_t count = structure_field_count(to);
    g_autofree int *sources = conversion_sources(from, to);
    g_autoptr(Conversion) conversion = g_malloc(sizeof(Conversion) + count * sizeof(FieldStep));
    conversion->count = count;
    for (size_t i = 0; i < count; i++) {
        conversion->steps[i] = (FieldStep){.to = &structure_fields(to)[i], .source = sources[i]};
        if (!plan_step(&conversion->steps[i], from, error)) {
            error_prefix(error, "field %s", structure_field_name(to, i));
            error_add_fact(error, fact_text("field", structure_field_name(to, i)));
            return NULL;
        }
    }
    return g_steal_pointer(&conversion);
}

void conversion_free(Conversion *conversion)
{
    g_free(conversion);
}

void conversion_apply(const Conversion *conversion, const Slice *values, Slice *converted, Buffer *scratch)
{
    scratch->size = 0;
    for (size_t i = 0; i < conversion->count; i++) {
        const FieldStep *step = &conversion->steps[i];
        size_t start = scratch->size;
        if (step->verbatim)
            buffer_append(scratch, values[step->source]);
        else if (step->from == NULL)
            buffer_append(scratch, step->to->default_value);
        else
            conversion_put_value(step->from, step->to, values[step->source], scratch);
        converted[i].size = scratch->size - start;
    }
    /* The buffer may move until its last value is in. */
    buffer_reserve(scratch, 0);
    const uint8_t *at = scratch->data;
    for (size_t i = 0; i < conversion->count; at += converted[i++].size)
        converted[i].data = at;
}
