/* The bridge's own records: single-object Avro, by the schemas in schemas/records. */
#pragma once

#include "base/error.h"
#include "codec/wire.h"

/* Declared once, as a static variable. */
typedef struct {
    const char *name;
    const char *schema;
    WireRecord wire;
    gsize compiled;
    uint64_t fingerprint;
} RecordType;

/* Replaces what `out` holds. */
void record_encode(RecordType *type, const void *record, Buffer *out);
bool record_is(RecordType *type, Slice bytes);
/* Into a record of all zeroes, which the caller frees whatever the result. */
bool record_decode(RecordType *type, Slice bytes, void *record, Error **error);
