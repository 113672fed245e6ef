#include "journal/record.h"

#include "codec/fingerprint.h"

static uint64_t fingerprint_of(RecordType *type)
{
    if (g_once_init_enter(&type->compiled)) {
        bool valid = fingerprint_of_schema(type->schema, &type->fingerprint, NULL);
        g_assert(valid);
        g_once_init_leave(&type->compiled, 1);
    }
    return type->fingerprint;
}

void record_encode(RecordType *type, const void *record, Buffer *out)
{
    out->size = 0;
    single_object_put_header(out, fingerprint_of(type));
    type->wire(&(Wire){.out = out}, (void *)record);
}

bool record_is(RecordType *type, Slice bytes)
{
    uint64_t fingerprint;
    Slice body;
    return single_object_split(bytes, &fingerprint, &body) && fingerprint == fingerprint_of(type);
}

bool record_decode(RecordType *type, Slice bytes, void *record, Error **error)
{
    uint64_t fingerprint;
    Slice body;
    if (!single_object_split(bytes, &fingerprint, &body))
        return error_set(error, ERROR_INCONSISTENT, "the %s record was not written by deltaq", type->name);
    if (fingerprint != fingerprint_of(type)) {
        error_set(error, ERROR_REFUSED, "the %s record has a format that this deltaq does not know",
                  type->name);
        return error_hint(error, "run the newer deltaq that wrote it");
    }
    Wire wire = {.in = cursor_of(body)};
    type->wire(&wire, record);
    if (wire.in.broken || cursor_left(&wire.in) > 0)
        return error_set(error, ERROR_INCONSISTENT, "the %s record is damaged", type->name);
    return true;
}
