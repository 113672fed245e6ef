/* How a message lies in a chunk of the extraction queue. */
#pragma once

#include "codec/binary.h"
#include "journal/cause.h"
#include "posting/posting.h"

typedef enum {
    STAGED_ROWS,      /* the body is the posting's groups */
    STAGED_REJECTED,  /* the reason, then the message by schemas/records/message.avsc */
    STAGED_CONFIRMED, /* a confirmation of the posting `id`; no body */
    STAGED_FAILED,
    STAGED_STATE, /* a State, then its groups */
    STAGED_END,   /* of the source transaction `id`, if it has one; the body is the count of its events */
    STAGED_NEWER, /* never stored: a kind that only a later release knows */
} StagedKind;

typedef struct {
    StagedKind kind;
    int64_t offset;
    int64_t timestamp_ms;
    int64_t posted_at_us;
    int64_t staged_at_us; /* 0 unless it has an id */
    int64_t unknown_fields;
    int64_t group_count;
    Slice key;
    Slice id;
    Slice body;
    Slice cause; /* of a rejection, for staged_get_cause; absent in format 1 */
} Staged;

/* The head of a message; the caller sets the rest, but for the body. */
Staged staged_of(const Message *message, StagedKind kind);
/* `posting` gives the body, and may be NULL. */
void staged_put(Buffer *chunk, const Staged *head, const Posting *posting);
void staged_put_end(Buffer *chunk, const Message *message, const TransactionEnd *end);
/* `headers` is an array of MessageHeader. */
void staged_put_rejection(Buffer *chunk, RecordFormat format, const Message *message, const GArray *headers,
                          const Error *reason);

/* Reading sets the cursor's `broken` on damage, and also at STAGED_NEWER, whose end is unknown. */
Staged staged_get(Cursor *chunk);
/* Fails with CODE_RECORD_NEWER for STAGED_NEWER. */
bool staged_check_kind(const Staged *staged, Error **error);
RowGroup staged_get_group(Cursor *body);
State staged_get_state(Cursor *body);
TransactionEnd staged_get_end(const Staged *staged);
/* Of a rejected one. */
Cause staged_get_cause(const Staged *staged);
/* Of a rejected one's body. */
void staged_get_rejection(Slice body, Slice *reason, Slice *message);
/* The key and value of such a message; the cursor is left at its headers. */
Cursor staged_get_message(Slice message, Slice *key, Slice *value);
/* An array of MessageHeader, which owns their names. */
GArray *staged_get_headers(Cursor headers);
