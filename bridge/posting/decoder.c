#include "posting/decoder.h"

struct Decoder {
    MessagePart part;
    Tokenizer *tokenizer;
};

Decoder *decoder_new(G_GNUC_UNUSED const Application *application, G_GNUC_UNUSED Encoding encoding,
                     MessagePart part)
{
    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){part, tokenizer_new()};
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    tokenizer_free(decoder->tokenizer);
    g_free(decoder);
}

const Token *decoder_read(Decoder *decoder, const Message *message, Error **error)
{
    return token_parse(decoder->tokenizer, decoder->part == PART_KEY ? message->key : message->value, error);
}

const json_t *decoder_schema(G_GNUC_UNUSED const Decoder *decoder)
{
    return NULL;
}
