#include "posting/avro_input.h"

#include "codec/fingerprint.h"
#include "codec/scan.h"
#include "codec/value.h"
#include "posting/schema.h"

struct AvroInput {
    const Application *application;
    uint64_t fingerprint;
    Structure *head;
    Cursor cursor;
    Slice *images[SIDES];
    Buffer scratch[SIDES];
};

AvroInput *avro_input_new(const Application *application)
{
    AvroInput *input = g_new0(AvroInput, 1);
    input->application = application;
    input->fingerprint = posting_fingerprint(application);
    input->head = posting_head_structure();
    for (Side side = 0; side < SIDES; side++)
        input->images[side] = image_new(application);
    return input;
}

void avro_input_free(AvroInput *input)
{
    for (Side side = 0; side < SIDES; side++) {
        g_free(input->images[side]);
        buffer_release(&input->scratch[side]);
    }
    structure_free(input->head);
    g_free(input);
}

static bool refuse_framing(Slice posting, Error **error)
{
    if (posting.size < SINGLE_OBJECT_HEADER_BYTES)
        return error_set(error, ERROR_FAILED,
                         "unknown framing: %zu bytes are too few for Avro's single-object encoding",
                         posting.size);
    error_set(error, ERROR_FAILED,
              "unknown framing: Avro's single-object encoding starts with c3 01, not %02x %02x",
              posting.data[0], posting.data[1]);
    return error_hint(error, "the application's `encoding` must be the one that its producers write");
}

static bool read_header(AvroInput *input, Slice posting, Error **error)
{
    uint64_t fingerprint = 0;
    Slice body;
    if (!single_object_split(posting, &fingerprint, &body))
        return refuse_framing(posting, error);
    input->cursor = cursor_of(body);
    if (G_LIKELY(fingerprint == input->fingerprint))
        return true;
    error_set(error, ERROR_FAILED,
              "unknown schema fingerprint %016" G_GINT64_MODIFIER
              "x: the posting schema's is %016" G_GINT64_MODIFIER "x",
              fingerprint, input->fingerprint);
    return error_hint(error, "write postings with the schema that `deltaq schema posting %s` prints",
                      input->application->name);
}

bool avro_input_head(AvroInput *input, Slice posting, Head *head, Error **error)
{
    const Field *fields = structure_fields(input->head);
    Slice values[HEAD_FIELDS];
    if (!read_header(input, posting, error) ||
        !scan_values(fields, HEAD_FIELDS, &input->cursor, values, error))
        return false;
    Cursor value = cursor_of(values[HEAD_DOCUMENT]);
    *head = (Head){.document = cursor_bytes(&value)};
    head->dated = value_open(&fields[HEAD_POSTED_AT], values[HEAD_POSTED_AT], &value);
    if (head->dated)
        head->posted_at_us = cursor_long(&value);
    if (value_open(&fields[HEAD_ID], values[HEAD_ID], &value))
        head->id = cursor_bytes(&value);
    return true;
}

static bool read_image(AvroInput *input, Change *change, Side side, Error **error)
{
    int64_t branch = cursor_long(&input->cursor);
    if (G_UNLIKELY(input->cursor.broken || branch < 0 || branch > 1)) {
        if (input->cursor.broken)
            error_set(error, ERROR_FAILED, "%s: the data is cut short or malformed", side_name(side));
        else
            error_set(error, ERROR_FAILED, "%s: the union has no branch %" G_GINT64_FORMAT, side_name(side),
                      branch);
        return change_blame_member(change, error);
    }
    const Structure *structure = change->datasource->structure;
    change->images[side] = branch == 1 ? input->images[side] : NULL;
    return branch == 0 ||
           scan_shortest(structure_fields(structure), structure_field_count(structure), &input->cursor,
                         input->images[side], &input->scratch[side], error) ||
           change_blame_field(change, side, error);
}

static bool refuse_array(const Change *change, const char *cause, Error **error)
{
    return error_set(error, ERROR_FAILED, "changes.%s: %s", change->datasource->name, cause);
}

/* An array comes in blocks. A negative count is followed by the block's size in bytes. */
static bool read_array(AvroInput *input, Change *change, ChangeSink sink, void *context, Error **error)
{
    Cursor *cursor = &input->cursor;
    for (int64_t count = cursor_long(cursor); count != 0; count = cursor_long(cursor)) {
        int64_t size = count < 0 ? cursor_long(cursor) : 0;
        uint64_t left = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
        const uint8_t *start = cursor->at;
        if (left > cursor_left(cursor))
            return refuse_array(change, "a block's count goes past the end of the data", error);
        for (; left > 0; left--, change->index++)
            if (!read_image(input, change, SIDE_BEFORE, error) ||
                !read_image(input, change, SIDE_AFTER, error) || !sink(context, change, error))
                return false;
        if (count < 0 && size != cursor->at - start)
            return refuse_array(change, "a block's size is not that of its changes", error);
    }
    return !cursor->broken || refuse_array(change, "the data is cut short or malformed", error);
}

bool avro_input_changes(AvroInput *input, ChangeSink sink, void *context, Error **error)
{
    for (uint32_t slot = 0; slot < input->application->datasources->len; slot++) {
        Change change = {.datasource = datasource_at(input->application, slot), .slot = slot};
        if (!read_array(input, &change, sink, context, error))
            return false;
    }
    size_t left = cursor_left(&input->cursor);
    return left == 0 || error_set(error, ERROR_FAILED, "%zu %s left over after the posting", left,
                                  left == 1 ? "byte is" : "bytes are");
}
