/* A held posting, as its lane's journal keeps it, and the choice of some by an operator. */
#pragma once

#include "journal/cause.h"
#include "journal/record.h"

/* The journal's keys: then come the hold's number, or the layout's id, as 16 hexadecimal digits. */
#define HELD_KEY "held/"
#define PIECE_KEY "piece/"
#define LAYOUT_KEY "layout/"
/* Then comes the id of a posting that has yet to come. */
#define CONFIRMATION_KEY "confirmation/"

typedef struct {
    char text[48];
} JournalKey;

JournalKey held_key(const char *prefix, int64_t number);
JournalKey held_piece_key(int64_t number, int64_t piece);

typedef enum {
    HOLD_REJECTED,    /* it does not fit */
    HOLD_UNCONFIRMED, /* its confirmation may still come */
    HOLD_OVERDUE,     /* it did not come in time */
    HOLD_FAILED,      /* it said "failed" */
    HOLD_UNDERIVED,   /* its rows cannot be worked out from its image */
    HOLD_TRANSACTION, /* it waits for the rest of its source transaction */
    HOLD_BEHIND, /* nothing is wrong with it: it waits for an earlier posting of its document, or for a run */
} HoldState;

/* The slices borrow from the record's bytes. schemas/records/held.avsc explains the fields. */
typedef struct {
    int64_t number;
    int32_t state; /* a HoldState */
    Slice reason;
    Cause cause;
    int64_t held_at_us;
    Slice topic;
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms;
    Slice key;
    Slice id;
    int64_t staged_at_us;
    int64_t layout;
    bool stated; /* the body starts with a State */
    int64_t group_count;
    Slice body;
    int64_t pieces;
} HeldPosting;

extern RecordType held_type;

/* Sets the reason and the cause. They borrow from the error, and from `facts`, whose contents it replaces. */
void held_set_reason(HeldPosting *posting, const Error *reason, Buffer *facts);
/* For a state that is its own cause: any but HOLD_REJECTED and HOLD_UNDERIVED. */
Cause hold_state_cause(HoldState state);

/* One that came before its posting. */
typedef struct {
    bool failed;
    int64_t at_us;
} Confirmation;

extern RecordType confirmation_type;

bool held_lacks_value(const HeldPosting *posting);

/* What operators know it by: its Kafka key, without the schema that Kafka Connect wraps a key in. */
Slice held_document(const HeldPosting *posting);

typedef enum {
    SETTLE_RETRY,
    SETTLE_REPLACE,
    SETTLE_DISCARD,
} SettleAction;

/* Every part that is given must hold. */
typedef struct {
    char *document;    /* the Kafka key, or NULL */
    char *reason;      /* a part of it in any case, or its code, or NULL */
    int64_t since_us;  /* held then or later; 0 for any */
    int64_t partition; /* -1 for any; else the offsets count too */
    int64_t first_offset;
    int64_t last_offset;
} HeldFilter;

void held_filter_wire(Wire *wire, HeldFilter *filter);
void held_filter_clear(HeldFilter *filter);
bool held_filter_matches(const HeldFilter *filter, const HeldPosting *posting);
/* Whether the action applies to the posting. One that merely waits is left alone unless it is named by its
 * offset, so that `--all` neither discards good postings nor overrules confirmations that may still come. A
 * source transaction may also be named by its reason. */
bool held_filter_settles(const HeldFilter *filter, SettleAction action, const HeldPosting *posting);

const char *hold_state_name(HoldState state);
const char *settle_action_name(SettleAction action);
