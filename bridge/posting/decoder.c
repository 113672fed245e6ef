#include "posting/decoder.h"

#include "codec/avro_tokenizer.h"
#include "posting/writers.h"

struct Decoder {
    Encoding encoding;
    MessagePart part;
    Tokenizer *json;
    AvroTokenizer avro;
    Writers *writers;
    Buffer wrapped;
    const Plan *plan; /* of the last message, if that was in Avro */
};

Decoder *decoder_new(const Application *application, Encoding encoding, MessagePart part)
{
    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){encoding, part, tokenizer_new(), .writers = writers_new(application, NULL)};
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    tokenizer_free(decoder->json);
    avro_tokenizer_release(&decoder->avro);
    writers_free(decoder->writers);
    buffer_release(&decoder->wrapped);
    g_free(decoder);
}

bool decoder_split(Encoding encoding, MessagePart part, const Message *message, SchemaId *id, Slice *body,
                   Error **error)
{
    Slice data = part == PART_KEY ? message->key : message->value;
    if (encoding == ENCODING_AVRO)
        return framing_split_single(data, id, body, error);
    return framing_split_confluent(message, part == PART_KEY ? KEY_SCHEMA_HEADER : VALUE_SCHEMA_HEADER, data,
                                   id, body, error);
}

bool decoder_takes_avro(const Decoder *decoder, const Message *message)
{
    if (decoder->encoding == ENCODING_JSON)
        return false;
    if (decoder->part == PART_VALUE)
        return !message->mended;
    return message->key.data != NULL &&
           decoder_split(decoder->encoding, PART_KEY, message, &(SchemaId){0}, &(Slice){0}, NULL);
}

const Token *decoder_read(Decoder *decoder, const Message *message, Error **error)
{
    decoder->plan = NULL;
    if (!decoder_takes_avro(decoder, message))
        return token_parse(decoder->json, decoder->part == PART_KEY ? message->key : message->value, error);
    SchemaId id;
    Slice body;
    const Writer *writer = decoder_split(decoder->encoding, decoder->part, message, &id, &body, error)
                               ? writers_find(decoder->writers, &id, error)
                               : NULL;
    if (writer == NULL)
        return NULL;
    decoder->plan = writer_schema_plan(writer->schema);
    return avro_tokenize(&decoder->avro, decoder->plan, body, error);
}

/* The tokenizer takes only objects. */
const Token *decoder_read_key(Decoder *decoder, const Message *message, Error **error)
{
    if (message->key.size == 0 || message->key.data[0] != '"' || decoder_takes_avro(decoder, message))
        return decoder_read(decoder, message, error);
    decoder->wrapped.size = 0;
    buffer_append_text(&decoder->wrapped, "{\"\":");
    buffer_append(&decoder->wrapped, message->key);
    buffer_append_byte(&decoder->wrapped, '}');
    return token_member(token_parse(decoder->json, buffer_slice(&decoder->wrapped), error), "");
}

const json_t *decoder_schema(const Decoder *decoder)
{
    return decoder->plan ? decoder->plan->json : NULL;
}
