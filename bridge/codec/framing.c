#include "codec/framing.h"

#include <inttypes.h>

#include "codec/fingerprint.h"

#define ENCODING_HINT "the application's `encoding` must be the one that its producers write"

/* Confluent's first byte, after which the id follows in big-endian order. */
enum {
    MAGIC_NUMBER,
    MAGIC_GUID,
};

char *schema_id_text(const SchemaId *id)
{
    if (id->kind == SCHEMA_BY_NUMBER)
        return g_strdup_printf("%" PRIu64, id->low);
    if (id->kind == SCHEMA_BY_FINGERPRINT)
        return g_strdup_printf("%016" PRIx64, id->low);
    return g_strdup_printf("%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
                           id->high >> 32, id->high >> 16 & 0xffff, id->high & 0xffff, id->low >> 48,
                           id->low & 0xffffffffffff);
}

bool framing_split_single(Slice data, SchemaId *id, Slice *body, Error **error)
{
    *id = (SchemaId){.kind = SCHEMA_BY_FINGERPRINT};
    if (single_object_split(data, &id->low, body))
        return true;
    if (data.size < SINGLE_OBJECT_HEADER_BYTES)
        return error_raise(error, ERROR_FAILED, "unknown_framing",
                           "unknown framing: {bytes} bytes are too few for Avro's single-object encoding",
                           fact_number("bytes", (int64_t)data.size));
    g_autofree char *found = g_strdup_printf("%02x %02x", data.data[0], data.data[1]);
    error_raise(error, ERROR_FAILED, "unknown_framing",
                "unknown framing: Avro's single-object encoding starts with c3 01, not {found}",
                fact_text("found", found));
    return error_hint(error, ENCODING_HINT);
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static bool take_id(Slice *data, SchemaId *id, Error **error)
{
    if (data->size > 0 && data->data[0] > MAGIC_GUID) {
        g_autofree char *found = g_strdup_printf("%02x", data->data[0]);
        error_raise(error, ERROR_FAILED, "unknown_framing",
                    "unknown framing: Confluent's schema id starts with 00 or 01, not {found}",
                    fact_text("found", found));
        return error_hint(error, ENCODING_HINT);
    }
    bool guid = data->size > 0 && data->data[0] == MAGIC_GUID;
    size_t size = guid ? 17 : 5;
    if (data->size < size)
        return error_raise(error, ERROR_FAILED, "unknown_framing",
                           "unknown framing: {bytes} bytes are too few for Confluent's schema id",
                           fact_number("bytes", (int64_t)data->size));
    const uint8_t *at = data->data + 1;
    *id = guid ? (SchemaId){SCHEMA_BY_GUID, big_endian(at + 8, 8), big_endian(at, 8)}
               : (SchemaId){SCHEMA_BY_NUMBER, big_endian(at, 4), 0};
    *data = slice_of(data->data + size, data->size - size);
    return true;
}

bool framing_split_confluent(const Message *message, const char *header, Slice data, SchemaId *id,
                             Slice *body, Error **error)
{
    Slice given = {0};
    for (size_t i = 0; i < message->header_count; i++) {
        if (g_str_equal(message->headers[i].name, header))
            given = message->headers[i].value;
    }
    *body = data;
    if (given.data == NULL)
        return take_id(body, id, error);
    return take_id(&given, id, error) || error_prefix(error, "the header %s", header);
}

void framing_put(Buffer *out, const SchemaId *id)
{
    if (id->kind == SCHEMA_BY_FINGERPRINT) {
        single_object_put_header(out, id->low);
        return;
    }
    uint32_t number = GUINT32_TO_BE((uint32_t)id->low);
    buffer_append_byte(out, MAGIC_NUMBER);
    buffer_append(out, slice_of(&number, sizeof number));
}
