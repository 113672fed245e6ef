/* A witness is a message that a lane has read, remembered so that its partition can be told from another of
 * the same name where there are no topic ids. */
#pragma once

#include "base/message.h"
#include "codec/wire.h"

typedef struct {
    int64_t end; /* the offset after the message; 0 if there is no witness */
    int64_t timestamp_ms;
    int64_t fingerprint; /* 0 if it is not known */
    /* No committed message from the offset `since` up to the witness has a timestamp above `newest_ms`. That
     * still holds once compaction has taken the witness. */
    int64_t since;
    int64_t newest_ms;
} Witness;

void witness_wire(Wire *wire, Witness *witness);

/* For each message that is read. */
static inline void witness_pass(Witness *witness, const Message *message)
{
    witness->newest_ms = MAX(witness->newest_ms, message->timestamp_ms);
}

/* Makes the message the witness, unless a later one is. */
void witness_take(Witness *witness, const Message *message);
/* Whether the message has the witness's timestamp and contents, at whatever offset. */
bool witness_resembles(const Witness *witness, const Message *message);
