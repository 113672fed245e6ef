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

/* Its tokens, good until the next call: in JSON an object's, and in Avro as avro_tokenize gives them.
 * ERROR_UNAVAILABLE says nothing against the message. */
const Token *decoder_read(Decoder *decoder, const Message *message, Error **error);
/* The same for a key, which in JSON may also be a string. */
const Token *decoder_read_key(Decoder *decoder, const Message *message, Error **error);
/* The Avro schema with which the last one was written, as writer_schema_plan has it; NULL for JSON. To keep
 * it past the next call, take a reference. */
const json_t *decoder_schema(const Decoder *decoder);
/* Whether it would be read as Avro. A key is only if it is framed, since keys have their own serializer. */
bool decoder_takes_avro(const Decoder *decoder, const Message *message);

/* For an encoding other than JSON: the id of the part's schema, and its Avro value. */
bool decoder_split(Encoding encoding, MessagePart part, const Message *message, SchemaId *id, Slice *body,
                   Error **error);
