/* The state at a cut: setup rows, overwritten by key with the deltas up to that cut. The deltas of all lanes
 * are sorted by key, on disk if need be, and merged with a generation that is sorted already. */
#pragma once

#include "luw/delta_queue.h"
#include "setup/part.h"

typedef struct {
    const DeltaQueue *queue;
    const Part *base;       /* the result of an earlier fold, or NULL */
    const GPtrArray *loads; /* of Part, in any order of keys; later ones win. NULL for none */
    const Pointer *from;    /* the deltas to fold in */
    const Pointer *to;
    int64_t memory_bytes;
} Fold;

/* Puts one NEW row of `row_structure` for each live key, always in the same order, and finishes the sink. */
bool fold_run(const Fold *fold, RowSink *sink, Error **error);
