/* The business system: orders that change, and what it has posted of them. It is the checker's truth. */
#pragma once

#include "base/message.h"
#include "plan.h"

/* A document's rows: its head, and then its items by their number. */
enum {
    SLOTS = 4,
    REGIONS = 3,
};

typedef struct {
    int64_t region;
    int64_t amount;
    int64_t stamp; /* differs with each change; 0 if there is no such row */
} Row;

typedef struct {
    Row slots[SLOTS];
} Order;

typedef struct {
    int number; /* from 1; a document's rise in the order of its changes */
    int document;
    Order before;
    Order after;
    unsigned changed; /* a bit for each slot */
    bool swapped;     /* items 1 and 2 have traded their numbers */
    bool committed;
    bool sent;        /* all its messages are, and their transaction has ended */
    int spoiled_slot; /* whose amount was sent as no number; -1 for none */
    bool may_flow;    /* it needs no confirmation, or has one, or an operator has let it go */

    /* What the checker has seen, by slot. */
    unsigned retracted;
    unsigned asserted;
    unsigned lost; /* as a lane has reported */
} Posting;

/* A message of a posting. */
typedef struct {
    Posting *posting;
    const Message *message;
    unsigned slots;
    bool echo;
} Sent;

static inline Table table_of(int slot)
{
    return slot == 0 ? HEAD : ITEM;
}

static inline bool row_equal(Row a, Row b)
{
    return a.stamp == b.stamp && (a.stamp == 0 || (a.region == b.region && a.amount == b.amount));
}

/* Makes the topics, and the documents from before the bridge. */
void source_open(void);
void source_free(void);
/* Starts producers that post so many changes, spread over so long. */
void source_post(int postings, int64_t duration_us);
bool source_is_busy(void);

const Order *source_legacy(int document);
/* As committed. */
const Order *source_order(int document);
/* Of Posting, by number. */
const GPtrArray *source_postings(void);
/* Of Sent. */
const GArray *source_sent(void);
/* NULL if no posting is there. */
const Sent *source_sent_at(const char *topic, int32_t partition, int64_t offset);
