#include "codec/resolver.h"

#include "codec/conversion.h"
#include "codec/row.h"

struct Resolver {
    const Structure *to;
    Slice *values;
    /* These are all empty while the rows are of `to` itself. */
    Buffer schema;
    Structure *from;
    Conversion *conversion;
    Slice *written;
    Buffer scratch;
};

Resolver *resolver_new(const Structure *to)
{
    Resolver *resolver = g_new(Resolver, 1);
    *resolver = (Resolver){.to = to, .values = g_new(Slice, structure_field_count(to))};
    return resolver;
}

static void forget_schema(Resolver *resolver)
{
    buffer_release(&resolver->schema);
    buffer_release(&resolver->scratch);
    g_clear_pointer(&resolver->conversion, conversion_free);
    g_clear_pointer(&resolver->from, structure_free);
    g_clear_pointer(&resolver->written, g_free);
}

void resolver_free(Resolver *resolver)
{
    if (resolver == NULL)
        return;
    forget_schema(resolver);
    g_free(resolver->values);
    g_free(resolver);
}

bool resolver_use(Resolver *resolver, Slice schema, Error **error)
{
    if (resolver->conversion != NULL && slice_equal(schema, buffer_slice(&resolver->schema)))
        return true;
    forget_schema(resolver);
    if (slice_equal(schema, slice_of_text(structure_text(resolver->to))))
        return true;
    g_autoptr(Error) fault = NULL;
    resolver->from = structure_parse(schema, &fault);
    if (resolver->from == NULL)
        return error_raise(error, ERROR_INCONSISTENT, "stored_schema_unreadable",
                           "its schema cannot be read: {problem}", fact_text("problem", fault->message));
    resolver->conversion = conversion_new(resolver->from, resolver->to, error);
    if (resolver->conversion == NULL)
        return error_hint(error, "the rows are of a structure that the configured one cannot stand for; "
                                 "see `deltaq schema check` and `deltaq schema history`");
    resolver->written = g_new(Slice, structure_field_count(resolver->from));
    buffer_append(&resolver->schema, schema);
    return true;
}

bool resolver_is_idle(const Resolver *resolver)
{
    return resolver->conversion == NULL;
}

const Slice *resolver_read(Resolver *resolver, Cursor *cursor, Error **error)
{
    if (G_LIKELY(resolver->conversion == NULL))
        return row_split(resolver->to, cursor, resolver->values, error) ? resolver->values : NULL;
    const uint8_t *start = cursor->at;
    if (!row_split(resolver->from, cursor, resolver->written, error))
        return NULL;
    /* Otherwise a count alone could stand for any number of rows. */
    if (G_UNLIKELY(cursor->at == start)) {
        error_raise(error, ERROR_INCONSISTENT, "row_without_bytes",
                    "a row takes no bytes, since all its fields are of type null");
        return NULL;
    }
    conversion_apply(resolver->conversion, resolver->written, resolver->values, &resolver->scratch);
    return resolver->values;
}
