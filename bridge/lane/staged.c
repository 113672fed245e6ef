#include "lane/staged.h"

#include "base/instant.h"
#include "journal/record.h"

enum {
    HEAD_NUMBERS = 7,
    /* The stored kind of a rejection since format 2. Its cause comes before the body of STAGED_REJECTED. */
    STORED_WITH_CAUSE = STAGED_END + 1,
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
static size_t put_head(Buffer *chunk, int64_t kind, const Staged *head)
{
    const int64_t numbers[HEAD_NUMBERS] = {kind,
                                           head->offset,
                                           head->timestamp_ms,
                                           head->posted_at_us,
                                           head->staged_at_us,
                                           head->unknown_fields,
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
    size_t body_start = put_head(chunk, head->kind, head);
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
    size_t body_start = put_head(chunk, head.kind, &head);
    binary_put_long(chunk, end->events);
    put_body_size(chunk, body_start);
}

static void put_cause(Buffer *chunk, const Error *reason)
{
    g_auto(Buffer) facts = {0}, encoded = {0};
    Cause cause = cause_of_error(reason, &facts);
    cause_wire(&(Wire){.out = &encoded}, &cause);
    binary_put_bytes(chunk, buffer_slice(&encoded));
}

void staged_put_rejection(Buffer *chunk, RecordFormat format, const Message *message, const GArray *headers,
                          const Error *reason)
{
    Staged head = staged_of(message, STAGED_REJECTED);
    bool with_cause = format >= RECORD_FORMAT_2;
    size_t body_start = put_head(chunk, with_cause ? STORED_WITH_CAUSE : STAGED_REJECTED, &head);
    if (with_cause)
        put_cause(chunk, reason);
    binary_put_bytes(chunk, cause_reason_of_error(reason));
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

static void split_off_cause(Staged *staged, Cursor *chunk)
{
    Cursor body = cursor_of(staged->body);
    staged->cause = cursor_bytes(&body);
    staged->body = cursor_fixed(&body, cursor_left(&body));
    if (body.broken)
        cursor_break(chunk);
}

Staged staged_get(Cursor *chunk)
{
    int64_t kind = cursor_long(chunk);
    if (kind < 0 || kind > STORED_WITH_CAUSE) {
        cursor_break(chunk);
        return (Staged){.kind = kind < 0 ? STAGED_ROWS : STAGED_NEWER};
    }
    Staged staged = {.kind = kind == STORED_WITH_CAUSE ? STAGED_REJECTED : (StagedKind)kind};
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
    if (kind == STORED_WITH_CAUSE)
        split_off_cause(&staged, chunk);
    return staged;
}

bool staged_check_kind(const Staged *staged, Error **error)
{
    if (staged->kind != STAGED_NEWER)
        return true;
    error_raise(error, ERROR_REFUSED, CODE_RECORD_NEWER,
                "the store has a {record} of a kind that this deltaq does not know",
                fact_text("record", "staged posting"));
    return error_hint(error, "run the newer deltaq that wrote it");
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

Cause staged_get_cause(const Staged *staged)
{
    if (staged->cause.data == NULL) {
        Cursor body = cursor_of(staged->body);
        return cause_migrate(cursor_bytes(&body));
    }
    Cause cause = {0};
    cause_wire(&(Wire){.in = cursor_of(staged->cause)}, &cause);
    return cause;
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
