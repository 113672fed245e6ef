#include "posting/debezium_message.h"

#include "posting/posting.h"

#define PAYLOAD_NAME "\"payload\":"

struct Unwrapper {
    Decoder *decoder;
    MessagePart part;
    GPtrArray *names;
    Column *columns;
    /* What the columns are from; with neither, they are good for one message. */
    Buffer opening; /* a wrapper's text up to its payload */
    json_t *avro;
};

Unwrapper *unwrapper_new(Decoder *decoder, MessagePart part, const GPtrArray *names)
{
    Unwrapper *unwrapper = g_new(Unwrapper, 1);
    GPtrArray *own = names ? g_ptr_array_ref((GPtrArray *)names) : g_ptr_array_new();
    *unwrapper = (Unwrapper){decoder, part, own, .columns = g_new0(Column, own->len + 1)};
    return unwrapper;
}

void unwrapper_free(Unwrapper *unwrapper)
{
    g_ptr_array_unref(unwrapper->names);
    g_free(unwrapper->columns);
    buffer_release(&unwrapper->opening);
    json_decref(unwrapper->avro);
    g_free(unwrapper);
}

/* The schema is most of a message, and comparing it is much quicker than reading it. */
static const Token *read_after_opening(const Unwrapper *unwrapper, const Message *message, Slice bytes)
{
    Slice opening = buffer_slice(&unwrapper->opening);
    if (opening.size == 0 || bytes.size <= opening.size || bytes.data[bytes.size - 1] != '}' ||
        memcmp(bytes.data, opening.data, opening.size) != 0)
        return NULL;
    Message inner = *message;
    inner.key = inner.value = slice_of(bytes.data + opening.size, bytes.size - opening.size - 1);
    return decoder_read(unwrapper->decoder, &inner, NULL);
}

/* A row may have a column called `payload`, or one called `schema`. */
static bool is_wrapper(const Token *object)
{
    const Token *schema = token_member(object, "schema"), *payload = token_member(object, "payload");
    bool schema_fits = token_is_absent(schema) || schema->kind == TOKEN_OBJECT;
    if (payload == NULL || !schema_fits || (payload->kind != TOKEN_OBJECT && payload->kind != TOKEN_NULL))
        return false;
    return object->size ==
           (token_next(payload) - payload + 1) + (schema ? token_next(schema) - schema + 1 : 0);
}

static const Token *unwrap(Unwrapper *unwrapper, const Token *object, Slice bytes)
{
    bool wrapped = is_wrapper(object);
    const Token *schema = wrapped ? token_member(object, "schema") : NULL;
    columns_from_connect(schema, unwrapper->names, unwrapper->columns);
    if (!wrapped)
        return object;
    const Token *payload = token_member(object, "payload");
    const uint8_t *name = memmem(bytes.data, bytes.size, PAYLOAD_NAME, strlen(PAYLOAD_NAME));
    if (schema != NULL && schema < payload && name != NULL)
        buffer_append(&unwrapper->opening,
                      slice_of(bytes.data, (size_t)(name - bytes.data) + strlen(PAYLOAD_NAME)));
    return payload->kind == TOKEN_NULL ? NULL : payload;
}

bool unwrapper_read(Unwrapper *unwrapper, const Message *message, Payload *payload, Error **error)
{
    Slice bytes = unwrapper->part == PART_KEY ? message->key : message->value;
    if (!posting_check_size(bytes, error))
        return false;
    *payload = (Payload){read_after_opening(unwrapper, message, bytes), unwrapper->columns, true};
    if (payload->token != NULL)
        return true;
    const Token *object = decoder_read(unwrapper->decoder, message, error);
    if (object == NULL || (object->kind != TOKEN_OBJECT && !token_unexpected(object, "a record", error)))
        return false;
    json_t *avro = (json_t *)decoder_schema(unwrapper->decoder);
    unwrapper->opening.size = 0;
    if (avro != unwrapper->avro) {
        json_decref(unwrapper->avro);
        unwrapper->avro = json_incref(avro);
        columns_from_avro(avro, unwrapper->names, unwrapper->columns);
    }
    payload->base64 = avro == NULL;
    payload->token = avro ? object : unwrap(unwrapper, object, bytes);
    return true;
}
