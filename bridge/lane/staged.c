#include "lane/staged.h"

#include "base/instant.h"
#include "base/limits.h"
#include "codec/wire.h"

enum {
    HEAD_NUMBERS = 7
};

Staged staged_of(const Message *message, StagedKind kind)
{
    int64_t posted_at_us = CLAMP(message->timestamp_ms, 0, INT64_MAX / MILLISECOND_US) * MILLISECOND_US;
    return (Staged){kind, message->offset, message->timestamp_ms, posted_at_us, .key = message->key};
}

/* An absent one has the length -1. */
static void put_optional(Buffer *chunk, Slice bytes)
{
    binary_put_long(chunk, bytes.data ? (int64_t)bytes.size : -1);
    buffer_append(chunk, bytes);
}

static Slice get_optional(Cursor *chunk)
{
    int64_t size = cursor_long(chunk);
    return size < 0 ? (Slice){0} : cursor_fixed(chunk, (size_t)size);
}

/* The body's size has a fixed width, so that it can be filled in once the body is written. */
static size_t put_head(Buffer *chunk, const Staged *head)
{
    const int64_t numbers[HEAD_NUMBERS] = {head->kind,         head->offset,       head->timestamp_ms,
                                           head->posted_at_us, head->staged_at_us, head->unknown_fields,
                                           head->group_count};
    uint8_t *at = buffer_reserve(chunk, (size_t)HEAD_NUMBERS * BINARY_LONG_BYTES_MAX);
    for (size_t i = 0; i < HEAD_NUMBERS; i++)
        at = binary_write_long(at, numbers[i]);
    chunk->size = (size_t)(at - chunk->data);
    put_optional(chunk, head->key);
    put_optional(chunk, head->id);
    buffer_reserve(chunk, sizeof(uint32_t));
    return chunk->size += sizeof(uint32_t);
}

static void put_body_size(Buffer *chunk, size_t body_start)
{
    uint32_t size = GUINT32_TO_LE((uint32_t)(chunk->size - body_start));
    memcpy(chunk->data + body_start - sizeof size, &size, sizeof size);
}

void staged_put(Buffer *chunk, const Staged *head, const Posting *posting)
{
    size_t body_start = put_head(chunk, head);
    if (head->kind == STAGED_STATE)
        state_wire(&(Wire){.out = chunk}, (State *)posting->state);
    for (int64_t i = 0; i < head->group_count; i++) {
        binary_put_long(chunk, posting->groups[i].datasource);
        binary_put_long(chunk, posting->groups[i].rows);
        binary_put_bytes(chunk, posting->groups[i].bytes);
    }
    put_body_size(chunk, body_start);
}

void staged_put_end(Buffer *chunk, const Message *message, const TransactionEnd *end)
{
    Staged head = {STAGED_END, message->offset, message->timestamp_ms, end->at_us, .id = end->id};
    size_t body_start = put_head(chunk, &head);
    binary_put_long(chunk, end->events);
    put_body_size(chunk, body_start);
}

void staged_put_rejected(Buffer *chunk, const Message *message, const GArray *headers, const Error *reason)
{
    Staged head = staged_of(message, STAGED_REJECTED);
    size_t body_start = put_head(chunk, &head);
    const char *end;
    g_utf8_validate(reason->message, (gssize)MIN(strlen(reason->message), (size_t)REASON_BYTES_MAX), &end);
    binary_put_bytes(chunk, slice_of(reason->message, (size_t)(end - reason->message)));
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
    uint64_t kind = (uint64_t)cursor_long(chunk);
    if (kind > STAGED_END)
        cursor_break(chunk);
    staged.kind = chunk->broken ? STAGED_ROWS : (StagedKind)kind;
    staged.offset = cursor_long(chunk);
    staged.timestamp_ms = cursor_long(chunk);
    staged.posted_at_us = cursor_long(chunk);
    staged.staged_at_us = cursor_long(chunk);
    staged.unknown_fields = cursor_long(chunk);
    staged.group_count = cursor_long(chunk);
    staged.key = get_optional(chunk);
    staged.id = get_optional(chunk);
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
    group.datasource = cursor_uint32(body);
    group.rows = cursor_uint32(body);
    group.bytes = cursor_bytes(body);
    return group;
}

State staged_get_state(Cursor *body)
{
    State state = {0};
    Wire wire = {.in = *body};
    state_wire(&wire, &state);
    *body = wire.in;
    return state;
}

TransactionEnd staged_get_end(const Staged *staged)
{
    Cursor body = cursor_of(staged->body);
    return (TransactionEnd){staged->id, cursor_long(&body), staged->posted_at_us};
}

void staged_get_rejection(Slice body, Slice *reason, Slice *message)
{
    Cursor cursor = cursor_of(body);
    *reason = cursor_bytes(&cursor);
    *message = cursor_fixed(&cursor, cursor_left(&cursor));
}

Cursor staged_get_message(Slice message, Slice *key, Slice *value)
{
    Wire wire = {.in = cursor_of(message)};
    *key = *value = (Slice){0};
    wire_optional_bytes(&wire, key);
    wire_optional_bytes(&wire, value);
    return wire.in;
}

static void header_clear(void *header)
{
    g_free((char *)((MessageHeader *)header)->name);
}

GArray *staged_get_headers(Cursor headers)
{
    GArray *list = g_array_new(false, false, sizeof(MessageHeader));
    g_array_set_clear_func(list, header_clear);
    Wire wire = {.in = headers};
    for (int64_t left = cursor_long(&wire.in); left > 0 && !wire.in.broken; left--) {
        Slice name = cursor_bytes(&wire.in);
        MessageHeader header = {.name = slice_dup(name)};
        wire_optional_bytes(&wire, &header.value);
        g_array_append_val(list, header);
    }
    return list;
}
