/* Private to this folder: pairs that are sorted in memory. */
#pragma once

#include "codec/binary.h"
#include "store/sorter.h"

/* All zeroes is an empty pile. */
typedef struct {
    Buffer pairs;
    Buffer index;
    size_t count;
} Pile;

void pile_add(Pile *pile, Slice key, Slice value);
/* The memory that it takes, with what sorting it will need. */
int64_t pile_bytes(const Pile *pile);
void pile_sort(Pile *pile);
/* Quickest when called with rising positions. */
Pair pile_get(const Pile *pile, size_t position);
/* Empties it, and keeps its memory. */
void pile_clear(Pile *pile);
void pile_release(Pile *pile);

static inline void pair_put(Buffer *out, Pair pair)
{
    binary_put_bytes(out, pair.key);
    binary_put_bytes(out, pair.value);
}

static inline Pair pair_take(Cursor *cursor)
{
    Slice key = cursor_bytes(cursor);
    return (Pair){key, cursor_bytes(cursor)};
}
