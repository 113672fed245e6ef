/* The extraction queue of one input partition: a chain of chunks, each starting where the last one ends.
 * For one thread. */
#pragma once

#include "store/store.h"

typedef struct Queue Queue;

/* All that the partition holds from offset `start` up to `end`, which may be only transaction markers. */
typedef struct {
    int64_t start;
    int64_t end;
    int64_t postings;
    uint64_t layout;
    Slice bytes;
} Chunk;

/* The chain that joins up with a position. Its first chunk counts whole, even if it starts before that. */
typedef struct {
    int64_t end;
    int64_t postings;
    int64_t bytes;
    int64_t stray_start; /* where chunks beyond a break in the chain begin; INT64_MAX if there are none */
} Chain;

/* Drops the chunks that end at `position` or before, and measures the chain that goes on from there. */
Queue *queue_open(Store *store, uint64_t id, int64_t position, Chain *chain, Error **error);
void queue_free(Queue *queue);

/* The first append discards any chunks beyond the break in the chain: they are being staged again. After a
 * failure the queue must be opened anew.
 *
 * An unlogged chunk is written to the disk once, not twice. But a crash takes it, and all that follow it,
 * unless the queue has been secured since. Securing writes a file, so it pays only for megabytes. */
bool queue_append(Queue *queue, const Chunk *chunk, bool unlogged, Error **error);
bool queue_secure(Queue *queue, Error **error);
/* The chunk that holds `position`, which must be within the chain. Its bytes last until the next read. */
bool queue_read(Queue *queue, int64_t position, Chunk *chunk, Error **error);
/* Frees the bytes of the chunk last read. */
void queue_release(Queue *queue);
/* Drops the chunks that end at `position` or before. On a full disk that waits for a later call. */
void queue_drop(Queue *queue, int64_t position);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)
