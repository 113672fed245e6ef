#include "lane/staged.h"

#include "codec/wire.h"

/* The body's size has a fixed width, so that it can be filled in once the body is written. */
static size_t put_head(Buffer *chunk, const Message *message, int64_t unknown_fields, int64_t group_count)
{
    uint8_t *at = buffer_reserve(chunk, (size_t)4 * BINARY_LONG_BYTES_MAX + sizeof(uint32_t));
    at = binary_write_long(at, message->offset);
    at = binary_write_long(at, message->timestamp_ms);
    at = binary_write_long(at, unknown_fields);
    at = binary_write_long(at, group_count);
    chunk->size = (size_t)(at - chunk->data) + sizeof(uint32_t);
    return chunk->size;
}

static void put_body_size(Buffer *chunk, size_t body_start)
{
    uint32_t size = GUINT32_TO_LE((uint32_t)(chunk->size - body_start));
    memcpy(chunk->data + body_start - sizeof size, &size, sizeof size);
}

void staged_put(Buffer *chunk, const Message *message, const Posting *posting, int64_t unknown_fields)
{
    size_t body_start = put_head(chunk, message, unknown_fields, (int64_t)posting->group_count);
    for (const RowGroup *group = posting->groups; group < posting->groups + posting->group_count; group++) {
        binary_put_long(chunk, group->datasource);
        binary_put_long(chunk, group->rows);
        binary_put_bytes(chunk, group->bytes);
    }
    put_body_size(chunk, body_start);
}

void staged_put_rejected(Buffer *chunk, const Message *message, const GArray *headers, const char *reason)
{
    size_t body_start = put_head(chunk, message, 0, -1);
    binary_put_bytes(chunk, slice_of_text(reason));
    Wire wire = {.out = chunk};
    Message whole = *message;
    wire_optional_bytes(&wire, &whole.key);
    wire_optional_bytes(&wire, &whole.value);
    if (headers->len > 0)
        binary_put_long(chunk, headers->len);
    for (guint i = 0; i < headers->len; i++) {
        MessageHeader header = g_array_index(headers, MessageHeader, i);
        binary_put_bytes(chunk, slice_of_text(header.name));
        wire_optional_bytes(&wire, &header.value);
    }
    binary_put_long(chunk, 0);
    put_body_size(chunk, body_start);
}

Staged staged_get(Cursor *chunk)
{
    Staged staged;
    staged.offset = cursor_long(chunk);
    staged.timestamp_ms = cursor_long(chunk);
    staged.unknown_fields = cursor_long(chunk);
    staged.group_count = cursor_long(chunk);
    uint32_t size = 0;
    Slice size_bytes = cursor_fixed(chunk, sizeof size);
    if (!chunk->broken)
        memcpy(&size, size_bytes.data, sizeof size);
    staged.body = cursor_fixed(chunk, GUINT32_FROM_LE(size));
    return staged;
}

RowGroup staged_get_group(Cursor *body)
{
    RowGroup group;
    group.datasource = (uint32_t)cursor_long(body);
    group.rows = (uint32_t)cursor_long(body);
    group.bytes = cursor_bytes(body);
    return group;
}

void layout_put(Buffer *out, const Application *application)
{
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        binary_put_bytes(out, slice_of_text(datasource->name));
        binary_put_bytes(out, slice_of_text(structure_text(datasource->row_structure)));
    }
}
