/* A key or value as Kafka Connect's converters write it: JSON, with or without the wrapper of `schema` and
 * `payload`, or Avro. A topic repeats its schema in message after message, so the last one is kept compiled.
 */
#pragma once

#include "posting/debezium_schema.h"
#include "posting/decoder.h"

typedef struct Unwrapper Unwrapper;

typedef struct {
    const Token *token; /* an object, or NULL for a wrapper around null */
    const Column *columns;
    bool base64; /* how it has its bytes; else as one character each */
} Payload;

/* For one part of one topic's messages. `names` are the columns that matter, or NULL. It borrows both. */
Unwrapper *unwrapper_new(Decoder *decoder, MessagePart part, const GPtrArray *names);
void unwrapper_free(Unwrapper *unwrapper);

/* The payload is good until the decoder's next use. */
bool unwrapper_read(Unwrapper *unwrapper, const Message *message, Payload *payload, Error **error);
