/* The bridge's own records: single-object Avro, by the schemas in schemas/records.
 *
 * A type has a schema for each format that changed it, and reads them all: the fingerprint says which one a
 * record has. It writes the format that every node can read, which is the configuration's `record_format`.
 *
 * To add a field in format N: copy the schema to schemas/records/M, where M is the format that it has been
 * since; add the field; and let the wire function pass over it while `wire->format` is below N. Where zero is
 * not the right value for an earlier record, the wire function works that out after reading. */
#pragma once

#include "base/error.h"
#include "codec/wire.h"

/* The code of an error for a record that only a later release can read. */
#define CODE_RECORD_NEWER "record_newer"

/* Declared once, as a static variable. */
typedef struct {
    const char *name;
    const char *schemas[RECORD_FORMAT_NEWEST + 1]; /* by format; NULL where it has not changed */
    WireRecord wire;
    gsize compiled;
    uint64_t fingerprints[RECORD_FORMAT_NEWEST + 1];
} RecordType;

/* The schema by which `format` writes the type, or NULL if the type came later. */
const char *record_schema(const RecordType *type, RecordFormat format);
/* Replaces what `out` holds. The type must exist in that format. */
void record_encode(RecordType *type, RecordFormat format, const void *record, Buffer *out);
bool record_is(RecordType *type, Slice bytes);
/* Into a record of all zeroes, which the caller frees whatever the result. */
bool record_decode(RecordType *type, Slice bytes, void *record, Error **error);
