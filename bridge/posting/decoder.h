/* Lays a message's key or value out as tokens, whatever its encoding. */
#pragma once

#include "base/message.h"
#include "codec/token.h"
#include "model/application.h"

typedef struct Decoder Decoder;

typedef enum {
    PART_KEY,
    PART_VALUE,
} MessagePart;

Decoder *decoder_new(const Application *application, Encoding encoding, MessagePart part);
void decoder_free(Decoder *decoder);

/* Its tokens, good until the next call. In JSON it must be an object. Avro is given as JSON would have it: a
 * union as its value, a decimal as a number, a date or time in ISO 8601, bytes as one character each.
 * ERROR_UNAVAILABLE says nothing against the message. */
const Token *decoder_read(Decoder *decoder, const Message *message, Error **error);
/* The Avro schema with which the last one was written, which lasts as long as the decoder. NULL for JSON. */
const json_t *decoder_schema(const Decoder *decoder);
