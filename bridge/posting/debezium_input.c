#include "posting/debezium_input.h"

#include "base/instant.h"
#include "base/log.h"
#include "codec/field_error.h"
#include "posting/change.h"
#include "posting/debezium_table.h"
#include "posting/debezium_transaction.h"

/* On the deletion and the creation that stand for a change of the primary key. */
#define NEW_KEY_HEADER "__debezium.newkey"
#define OLD_KEY_HEADER "__debezium.oldkey"

typedef struct {
    DebeziumTable *table;
    Unwrapper *key;
    Unwrapper *value;
    Unwrapper *header;
} Topic;

struct DebeziumInput {
    const Application *application;
    Decoder *key;
    Decoder *value;
    Decoder *header;
    Topic *topics; /* one per datasource */
    Unwrapper *ends;
    Buffer row;
    Buffer name;
    Buffer former;
    Buffer unavailable;
    Buffer scratch;
    RowGroup group;
    State state;
    bool outsider_logged;
};

/* The event in hand. */
typedef struct {
    const Message *message;
    const Topic *topic;
    Payload envelope;
} Event;

DebeziumInput *debezium_input_new(const Application *application, Encoding encoding, Strangers *strangers)
{
    DebeziumInput *input = g_new(DebeziumInput, 1);
    *input = (DebeziumInput){application, decoder_new(application, encoding, PART_KEY),
                             decoder_new(application, encoding, PART_VALUE),
                             decoder_new(application, ENCODING_JSON, PART_KEY),
                             .topics = g_new(Topic, application->datasources->len)};
    input->ends = unwrapper_new(input->value, PART_VALUE, NULL);
    for (size_t slot = 0; slot < application->datasources->len; slot++) {
        const Datasource *datasource = datasource_at(application, slot);
        const GPtrArray *names = datasource->mapping->names;
        input->topics[slot] = (Topic){debezium_table_new(application, datasource, strangers),
                                      unwrapper_new(input->key, PART_KEY, names),
                                      unwrapper_new(input->value, PART_VALUE, names),
                                      unwrapper_new(input->header, PART_KEY, names)};
    }
    return input;
}

void debezium_input_free(DebeziumInput *input)
{
    for (size_t slot = 0; slot < input->application->datasources->len; slot++) {
        debezium_table_free(input->topics[slot].table);
        unwrapper_free(input->topics[slot].key);
        unwrapper_free(input->topics[slot].value);
        unwrapper_free(input->topics[slot].header);
    }
    g_free(input->topics);
    unwrapper_free(input->ends);
    decoder_free(input->key);
    decoder_free(input->value);
    decoder_free(input->header);
    buffer_release(&input->row);
    buffer_release(&input->name);
    buffer_release(&input->former);
    buffer_release(&input->unavailable);
    buffer_release(&input->scratch);
    g_free(input);
}

/* Leaves `name` empty if the key does not have the datasource's. */
static bool name_by_key(const Event *event, Buffer *name, Error **error)
{
    Payload key = {0};
    name->size = 0;
    return event->message->key.size == 0 ||
           (unwrapper_read(event->topic->key, event->message, &key, error) &&
            debezium_table_name(event->topic->table, &key, key.token, name, error)) ||
           error_prefix(error, "the message's key");
}

/* The default converter of headers writes no schema, so the envelope's serves. */
static bool name_by_header(const Event *event, const char *header, Buffer *name)
{
    const Message *message = event->message;
    for (size_t i = 0; i < message->header_count; i++) {
        Payload key;
        if (!g_str_equal(message->headers[i].name, header) ||
            !unwrapper_read(event->topic->header, &(Message){.key = message->headers[i].value}, &key, NULL))
            continue;
        key.columns = event->envelope.columns;
        return debezium_table_name(event->topic->table, &key, key.token, name, NULL) && name->size > 0;
    }
    return false;
}

/* Both of its events have the same position. */
static void name_move(const Event *event, const Buffer *from, const Buffer *to, Buffer *name)
{
    name->size = 0;
    buffer_append_text(name, MOVING_KEY);
    buffer_append(name, buffer_slice(from));
    buffer_append_byte(name, '>');
    buffer_append(name, buffer_slice(to));
    debezium_put_position(event->envelope.token, name);
}

static bool find_image(const Event *event, const char *side, const Token **image, Error **error)
{
    *image = token_member(event->envelope.token, side);
    if (token_is_absent(*image))
        *image = NULL;
    return *image == NULL || (*image)->kind == TOKEN_OBJECT || token_unexpected(*image, "a row", error) ||
           error_prefix(error, "%s", side);
}

/* Only the key of `before` is to be trusted: under the default replica identity the rest is made up. */
static bool name_by_before(const Event *event, Buffer *name, Error **error)
{
    const Token *before;
    return find_image(event, "before", &before, error) &&
           (debezium_table_name(event->topic->table, &event->envelope, before, name, error) ||
            error_prefix(error, "before"));
}

static bool read_row(DebeziumInput *input, const Event *event, bool update, Posting *posting, Error **error)
{
    const Token *after;
    if (!find_image(event, "after", &after, error))
        return false;
    if (after == NULL)
        return error_raise(error, ERROR_FAILED, "value_missing", "after: is missing");
    if (!debezium_table_row(event->topic->table, &event->envelope, after, &input->row, &input->name,
                            &input->unavailable, error))
        return error_prefix(error, "after");
    if (update && !name_by_before(event, &input->former, error))
        return false;
    if (!update && name_by_header(event, OLD_KEY_HEADER, &input->scratch))
        name_move(event, &input->scratch, &input->name, &input->former);
    if (slice_equal(buffer_slice(&input->former), buffer_slice(&input->name)))
        input->former.size = 0;
    input->group.bytes = buffer_slice(&input->row);
    posting->group_count = 1;
    return true;
}

/* If the row only changes its key, the creation that follows may need its large values. */
static bool read_deletion(DebeziumInput *input, const Event *event, Error **error)
{
    if (!name_by_before(event, &input->name, error) ||
        (input->name.size == 0 && !name_by_key(event, &input->name, error)))
        return false;
    if (input->name.size == 0)
        return error_raise(error, ERROR_FAILED, "no_row_key",
                           "neither `before` nor the message's key has the datasource's key; make that the "
                           "table's primary key, or give the table REPLICA IDENTITY FULL");
    if (name_by_header(event, NEW_KEY_HEADER, &input->scratch)) {
        buffer_append(&input->former, buffer_slice(&input->name));
        name_move(event, &input->former, &input->scratch, &input->name);
        input->state.kind = STATE_MOVE;
    }
    return true;
}

/* Compaction may have taken the deletion before it. But a tombstone has no place in a transaction, and if it
 * came again it could not be told from a new one. */
static bool read_tombstone(DebeziumInput *input, const Event *event, Error **error)
{
    g_autoptr(Error) fault = NULL;
    bool named = input->application->transaction_topic == NULL && name_by_key(event, &input->name, &fault) &&
                 input->name.size > 0;
    input->state.kind = named ? STATE_ROWS : STATE_NOTHING;
    return fault == NULL || fault->kind != ERROR_UNAVAILABLE || error_pass(error, &fault);
}

static bool read_change(DebeziumInput *input, const Event *event, Posting *posting, Error **error)
{
    const Token *op = token_member(event->envelope.token, "op");
    if (op == NULL)
        return error_raise(
            error, ERROR_FAILED, "not_a_change_event",
            "{field}: is missing, so this is no change event of Debezium's; if the connector flattens its "
            "events with ExtractNewRecordState, remove that or use `input: documents`",
            fact_text("field", "op"));
    if (token_spells(op, "c") || token_spells(op, "r") || token_spells(op, "u"))
        return read_row(input, event, token_spells(op, "u"), posting, error);
    if (token_spells(op, "d"))
        return read_deletion(input, event, error);
    if (token_spells(op, "t")) {
        input->state.kind = STATE_TRUNCATE;
        state_name_table(datasource_at(input->application, input->group.datasource), &input->name);
        return true;
    }
    input->state.kind = STATE_NOTHING;
    return token_spells(op, "m") || token_unexpected(op, "c, r, u, d, t or m", error) ||
           error_in_field(error, slice_of_text("op"));
}

/* Old connectors send a snapshot's rows as creations, and MySQL's truncate is in no transaction. */
static void note_outsider(DebeziumInput *input, const Event *event)
{
    const Token *op = token_member(event->envelope.token, "op");
    if (input->outsider_logged || !(token_spells(op, "u") || token_spells(op, "d")))
        return;
    log_warning(
        "%s has a change that names no transaction, and such changes flow singly; set the connector's "
        "`provide.transaction.metadata=true`",
        event->message->topic);
    input->outsider_logged = true;
}

bool debezium_input_read(DebeziumInput *input, const Message *message, Posting *posting, Error **error)
{
    guint slot = 0;
    if (!g_ptr_array_find_with_equal_func(input->application->topics, message->topic, g_str_equal, &slot))
        return error_raise(error, ERROR_FAILED, "unknown_topic", "no datasource has the topic {topic}",
                           fact_text("topic", message->topic));
    State *state = &input->state;
    *posting = (Posting){.groups = &input->group, .state = state};
    *state = (State){.kind = STATE_ROWS};
    input->group = (RowGroup){slot, .rows = 1};
    input->name.size = input->former.size = input->unavailable.size = 0;
    Event event = {message, .topic = &input->topics[slot]};
    if (message->value.data != NULL && !unwrapper_read(event.topic->value, message, &event.envelope, error))
        return false;
    const Token *envelope = event.envelope.token;
    if (!(envelope ? read_change(input, &event, posting, error) : read_tombstone(input, &event, error)))
        return error_add_fact(error, fact_text("datasource", datasource_at(input->application, slot)->name));
    if (state->kind == STATE_NOTHING)
        return true;
    if (!debezium_source_time(envelope, &posting->posted_at_us) &&
        !posting_date_by_message(message, posting, error))
        return false;
    state->name = buffer_slice(&input->name);
    state->former = buffer_slice(&input->former);
    state->unavailable = buffer_slice(&input->unavailable);
    state->posted_at_us = posting->posted_at_us;
    if (input->application->transaction_topic == NULL)
        return true;
    if (!debezium_place_event(envelope, posting, state, &input->scratch, error))
        return false;
    if (posting->id.size == 0)
        note_outsider(input, &event);
    return true;
}

bool debezium_input_read_end(DebeziumInput *input, const Message *message, TransactionEnd *end, Error **error)
{
    *end = (TransactionEnd){.at_us = CLAMP(message->timestamp_ms, 0, INT64_MAX / SECOND_US) * MILLISECOND_US};
    Payload payload = {0};
    if (message->value.data != NULL && !unwrapper_read(input->ends, message, &payload, error))
        return false;
    return payload.token == NULL || debezium_read_end(input->application, payload.token, end, error);
}
