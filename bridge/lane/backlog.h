/* One input partition within a lane: postings gather in memory, rest in the extraction queue, and leave from
 * its head in the order of their offsets. */
#pragma once

#include "journal/checkpoint.h"
#include "lane/staged.h"
#include "store/queue.h"

typedef struct {
    /* In the lane's checkpoint. Its `offset` is the head's and its `staged` the queue's end. */
    InputMark *mark;
    bool has_signals; /* confirmations or the ends of transactions, rather than postings */
    bool needs_keys;  /* its topic has several partitions */
    Queue *queue;
    int64_t postings; /* in the queue, from the head on */
    int64_t bytes;
    int64_t oldest_ms;   /* the head's timestamp, if there are postings */
    int64_t stray_start; /* see Chain */

    /* Fetched, but not in the queue yet. */
    Buffer gathered;
    int64_t gathered_postings;
    Witness last_fetched;
    const Message *unwitnessed; /* a later one, while its fetch is in hand */
    int64_t witness_read_at_us;
    int64_t position; /* the consumer's, so past any markers */
    bool at_end;      /* nothing committed was left at `position` when last seen */
    bool caught_up;   /* it has been at its end in this tenure */

    /* For survey_tombstones.c. */
    int64_t sighted_end;   /* of the partition */
    int64_t sighted_at_us; /* 0 if no end is awaited */
    int64_t gapless_to;

    /* What turns.c and claims.c have found by looking ahead in the queue. */
    int64_t scouted_to;
    unsigned misfits;        /* a bit for each partitioner that cannot have placed these postings */
    int64_t displaced_to[2]; /* by partitioner: past the last posting whose key it now puts elsewhere */
    int64_t early_to;        /* that of the producers' partitioner */
    uint64_t keys_seen;      /* a bit for each 64th of the hashes */
    int64_t claimed_to;

    /* The chunk that is being read. */
    Chunk chunk;
    Cursor rest;
    Staged head;
    size_t head_bytes; /* 0 if `head` is not read */
} Backlog;

Backlog *backlog_open(Store *store, InputMark *mark, Error **error);
void backlog_free(Backlog *backlog);

static inline Journal backlog_place(const Backlog *backlog)
{
    return (Journal){.topic = backlog->mark->topic, .partition = backlog->mark->partition};
}

static inline int64_t backlog_oldest_us(const Backlog *backlog)
{
    return CLAMP(backlog->oldest_ms, 0, INT64_MAX / SECOND_US) * MILLISECOND_US;
}

static inline bool backlog_is_fetching(const Backlog *backlog)
{
    return !backlog->at_end || backlog->position > backlog->mark->staged;
}

/* Moves what is gathered to the queue. */
bool backlog_store(Backlog *backlog, uint64_t layout, bool unlogged, Error **error);

/* Sets `head` to the oldest posting, or NULL. It and `chunk.layout` are valid until the next call. */
bool backlog_head(Backlog *backlog, const Staged **head, Error **error);
void backlog_pop(Backlog *backlog);
/* Brings the mark and `oldest_ms` up to date, and frees the chunk in memory. */
bool backlog_rest(Backlog *backlog, Error **error);
