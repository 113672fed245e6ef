/* Sorts more pairs than fit in memory: by key, as memcmp orders them, and equal keys in the order added.
 * What does not fit goes to scratch space in $TMPDIR. After an error it can only be freed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct Sorter Sorter;

typedef struct {
    Slice key;
    Slice value;
} Pair;

/* While it is read, it needs SORT_PAGE_BYTES for each time that `memory_bytes` ran full. */
Sorter *sorter_new(int64_t memory_bytes);
void sorter_free(Sorter *sorter);

/* Copies both. Not after the first sorter_next. */
bool sorter_add(Sorter *sorter, Slice key, Slice value, Error **error);
/* Sets `pair`, which is good until the next call, or NULL at the end. */
bool sorter_next(Sorter *sorter, const Pair **pair, Error **error);

/* Sets `key` and `value` to the last of the pairs that have the key of `next`, and moves `next` past them. */
bool sorter_take_last(Sorter *sorter, const Pair **next, Buffer *key, Buffer *value, Error **error);

/* The sorter's order: negative, zero or positive. */
static inline int sorter_compare(Slice a, Slice b)
{
    size_t shared = MIN(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)
