/* Avro's CRC-64 fingerprints, and the single-object header that carries one. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define SINGLE_OBJECT_HEADER_BYTES 10

uint64_t fingerprint_of_bytes(Slice bytes);
/* Of the Parsing Canonical Form of any Avro schema, given as JSON. */
bool fingerprint_of_schema(const char *schema, uint64_t *fingerprint, Error **error);

void single_object_put_header(Buffer *out, uint64_t fingerprint);
/* False if `message` does not start with such a header. */
bool single_object_split(Slice message, uint64_t *fingerprint, Slice *body);
