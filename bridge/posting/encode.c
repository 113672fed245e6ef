#include "posting/encode.h"

#include "codec/binary.h"
#include "posting/reader.h"

typedef struct {
    Buffer *out;
    size_t start;    /* of this posting */
    uint32_t closed; /* how many datasources' arrays have ended */
} Encoder;

static bool require_document(Slice document, Error **error)
{
    return document.size > 0 || error_raise(error, ERROR_FAILED, "value_missing", "{field}: is missing",
                                            fact_text("field", "document"));
}

bool posting_document(PostingReader *reader, Slice json, Slice *document, Error **error)
{
    if (reader->documents != NULL)
        return document_input_identify(reader->documents, json, document, error);
    g_assert(reader->json != NULL);
    return posting_check_size(json, error) && json_input_document(reader->json, json, document, error) &&
           require_document(*document, error);
}

static void put_head(const Head *head, Buffer *out)
{
    binary_put_bytes(out, head->document);
    binary_put_long(out, head->dated);
    if (head->dated)
        binary_put_long(out, head->posted_at_us);
    binary_put_long(out, head->id.data != NULL);
    if (head->id.data != NULL)
        binary_put_bytes(out, head->id);
}

static void close_arrays(Encoder *encoder, uint32_t count)
{
    for (; encoder->closed < count; encoder->closed++)
        binary_put_long(encoder->out, 0);
}

/* Each change is a block of its own, which needs no count ahead of time. */
static bool put_change(void *context, const Change *change, Error **error)
{
    Encoder *encoder = context;
    Buffer *out = encoder->out;
    close_arrays(encoder, change->slot);
    binary_put_long(out, 1);
    for (Side side = 0; side < SIDES; side++) {
        binary_put_long(out, change->images[side] != NULL);
        if (change->images[side] != NULL)
            buffer_append(
                out, image_bytes(change->images[side], structure_field_count(change->datasource->structure)));
    }
    return posting_check_size(slice_of(out->data + encoder->start, out->size - encoder->start), error);
}

bool posting_encode_avro(PostingReader *reader, Slice json, Buffer *out, Error **error)
{
    g_assert(reader->json != NULL);
    Head head = {0};
    if (!posting_check_size(json, error) || !json_input_head(reader->json, json, &head, error) ||
        !require_document(head.document, error))
        return false;
    Encoder encoder = {.out = out, .start = out->size};
    put_head(&head, out);
    if (!json_input_changes(reader->json, put_change, &encoder, error)) {
        out->size = encoder.start;
        return false;
    }
    close_arrays(&encoder, reader->application->datasources->len);
    return true;
}
