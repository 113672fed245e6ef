#include "journal/held.h"

#include <inttypes.h>

#include "codec/token.h"

extern const char held_1_avsc[], held_avsc[], confirmation_avsc[];

JournalKey held_key(const char *prefix, int64_t number)
{
    JournalKey key;
    g_snprintf(key.text, sizeof key.text, "%s%016" PRIx64, prefix, (uint64_t)number);
    return key;
}

JournalKey held_piece_key(int64_t number, int64_t piece)
{
    JournalKey key;
    g_snprintf(key.text, sizeof key.text, PIECE_KEY "%016" PRIx64 "/%" PRId64, (uint64_t)number, piece);
    return key;
}

void held_set_reason(HeldPosting *posting, const Error *reason, Buffer *facts)
{
    posting->reason = cause_reason_of_error(reason);
    posting->cause = cause_of_error(reason, facts);
}

Cause hold_state_cause(HoldState state)
{
    static const char *const codes[] = {
        [HOLD_UNCONFIRMED] = "confirmation_awaited", [HOLD_OVERDUE] = "confirmation_overdue",
        [HOLD_FAILED] = "confirmation_failed",       [HOLD_TRANSACTION] = "transaction_incomplete",
        [HOLD_BEHIND] = "behind_earlier_posting",
    };
    return (Cause){.code = slice_of_text(codes[state])};
}

static Cause migrated_cause(const HeldPosting *posting)
{
    if (posting->state == HOLD_REJECTED || posting->state == HOLD_UNDERIVED)
        return cause_migrate(posting->reason);
    return hold_state_cause(posting->state);
}

static void held_wire(Wire *wire, void *record)
{
    HeldPosting *posting = record;
    wire_long(wire, &posting->number);
    wire_int(wire, &posting->state, HOLD_BEHIND);
    wire_bytes(wire, &posting->reason);
    if (wire->format >= RECORD_FORMAT_2)
        cause_wire(wire, &posting->cause);
    else if (wire->out == NULL && !wire->in.broken)
        posting->cause = migrated_cause(posting);
    wire_long(wire, &posting->held_at_us);
    wire_bytes(wire, &posting->topic);
    wire_int(wire, &posting->partition, INT32_MAX);
    wire_long(wire, &posting->offset);
    wire_long(wire, &posting->timestamp_ms);
    wire_optional_bytes(wire, &posting->key);
    wire_optional_bytes(wire, &posting->id);
    wire_long(wire, &posting->staged_at_us);
    wire_long(wire, &posting->layout);
    wire_bool(wire, &posting->stated);
    wire_long(wire, &posting->group_count);
    wire_bytes(wire, &posting->body);
    wire_long(wire, &posting->pieces);
}

RecordType held_type = {.name = "held posting",
                        .schemas = {[RECORD_FORMAT_1] = held_1_avsc, [RECORD_FORMAT_2] = held_avsc},
                        .wire = held_wire};

static void confirmation_wire(Wire *wire, void *record)
{
    Confirmation *confirmation = record;
    wire_bool(wire, &confirmation->failed);
    wire_long(wire, &confirmation->at_us);
}

RecordType confirmation_type = {
    .name = "confirmation", .schemas = {[RECORD_FORMAT_1] = confirmation_avsc}, .wire = confirmation_wire};

void held_filter_wire(Wire *wire, HeldFilter *filter)
{
    wire_optional_text(wire, &filter->document);
    wire_optional_text(wire, &filter->reason);
    wire_long(wire, &filter->since_us);
    wire_long(wire, &filter->partition);
    wire_long(wire, &filter->first_offset);
    wire_long(wire, &filter->last_offset);
}

void held_filter_clear(HeldFilter *filter)
{
    g_clear_pointer(&filter->document, g_free);
    g_clear_pointer(&filter->reason, g_free);
}

Slice held_document(const HeldPosting *posting)
{
    static const char opening[] = "{\"schema\":", name[] = ",\"payload\":";
    Slice key = posting->key;
    if (key.size <= strlen(opening) || memcmp(key.data, opening, strlen(opening)) != 0 ||
        key.data[key.size - 1] != '}')
        return key;
    const uint8_t *at = memmem(key.data, key.size, name, strlen(name));
    return at ? slice_of(at + strlen(name), (size_t)(key.data + key.size - at) - strlen(name) - 1) : key;
}

/* The operator's own search. A code must be given whole, so that a word chooses nothing by surprise. */
static bool has_reason(const HeldPosting *posting, const char *words)
{
    if (cause_is(&posting->cause, words))
        return true;
    g_autofree char *reason = slice_dup(posting->reason);
    return strcasestr(reason, words) != NULL;
}

/* Debezium's key is an object even if it has one column, but the row's `_document` is the bare value. */
static bool is_document(Slice key, const char *name)
{
    if (slice_equal(key, slice_of_text(name)))
        return true;
    if (key.size == 0 || key.data[0] != '{')
        return false;
    g_autoptr(Tokenizer) tokenizer = tokenizer_new();
    const Token *object = token_parse(tokenizer, key, NULL);
    return object != NULL && object->size == 2 && token_spells(object + 2, name);
}

bool held_filter_matches(const HeldFilter *filter, const HeldPosting *posting)
{
    return (filter->document == NULL || is_document(held_document(posting), filter->document)) &&
           posting->held_at_us >= filter->since_us &&
           (filter->partition < 0 ||
            (posting->partition == filter->partition && posting->offset >= filter->first_offset &&
             posting->offset <= filter->last_offset)) &&
           (filter->reason == NULL || has_reason(posting, filter->reason));
}

bool held_lacks_value(const HeldPosting *posting)
{
    return cause_is(&posting->cause, CODE_VALUE_LEFT_OUT);
}

bool held_filter_settles(const HeldFilter *filter, SettleAction action, const HeldPosting *posting)
{
    bool by_offset = filter->partition >= 0;
    if (posting->state == HOLD_BEHIND && (action == SETTLE_RETRY || !by_offset))
        return false;
    if (posting->state == HOLD_TRANSACTION && !by_offset && filter->reason == NULL)
        return false;
    return (posting->state != HOLD_UNCONFIRMED || by_offset) && held_filter_matches(filter, posting);
}

const char *hold_state_name(HoldState state)
{
    static const char *const names[] = {"rejected",  "unconfirmed", "overdue", "failed",
                                        "underived", "transaction", "behind"};
    return names[state];
}

const char *settle_action_name(SettleAction action)
{
    static const char *const names[] = {"retry", "replace", "discard"};
    return names[action];
}
