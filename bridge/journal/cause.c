#include "journal/cause.h"

#include "base/limits.h"

/* A longer name of a field is cut short. */
#define NAME_BYTES_MAX KIB

static Slice cut_short(const char *text, size_t bytes_max)
{
    if (text == NULL)
        return slice_of_text("");
    const char *end;
    g_utf8_validate(text, (gssize)MIN(strlen(text), bytes_max), &end);
    return slice_of(text, (size_t)(end - text));
}

Slice cause_reason_of_error(const Error *error)
{
    return cut_short(error->message, REASON_BYTES_MAX);
}

/* Leaves out each fact that would take them beyond the size of a reason. */
static void put_other_facts(json_t *facts, Buffer *out)
{
    json_auto_t *others = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (facts, name, value) {
        if (g_str_equal(name, "datasource") || g_str_equal(name, "field"))
            continue;
        json_object_set(others, name, value);
        if (json_dumpb(others, NULL, 0, JSON_COMPACT) > REASON_BYTES_MAX)
            json_object_del(others, name);
    }
    out->size = 0;
    char *text = (char *)buffer_reserve(out, REASON_BYTES_MAX);
    out->size = json_dumpb(others, text, REASON_BYTES_MAX, JSON_COMPACT);
}

Cause cause_of_error(const Error *error, Buffer *facts)
{
    put_other_facts(error->facts, facts);
    return (Cause){.code = slice_of_text(error->code),
                   .datasource = cut_short(facts_text(error->facts, "datasource"), NAME_BYTES_MAX),
                   .field = cut_short(facts_text(error->facts, "field"), NAME_BYTES_MAX),
                   .facts = buffer_slice(facts)};
}

bool cause_is(const Cause *cause, const char *code)
{
    return slice_equal(cause->code, slice_of_text(code));
}

json_t *cause_facts(const Cause *cause)
{
    json_t *facts = json_object();
    if (cause->datasource.size > 0)
        facts_add(facts, fact_slice("datasource", cause->datasource));
    if (cause->field.size > 0)
        facts_add(facts, fact_slice("field", cause->field));
    if (cause->facts.size > 0)
        json_object_update_new(facts,
                               json_loadb((const char *)cause->facts.data, cause->facts.size, 0, NULL));
    return facts;
}

void cause_wire(Wire *wire, Cause *cause)
{
    wire_bytes(wire, &cause->code);
    wire_bytes(wire, &cause->datasource);
    wire_bytes(wire, &cause->field);
    wire_bytes(wire, &cause->facts);
}
