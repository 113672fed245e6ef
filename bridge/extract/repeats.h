/* Notices a query that gives different rows for one key, where they are not sorted to be compared. */
#pragma once

#include "base/arena.h"
#include "model/datasource.h"

/* Starts as all zeroes. It remembers the first keys, up to REMEMBERED_KEYS_BYTES_MAX. */
typedef struct {
    GHashTable *seen;
    Arena memory;
    int64_t bytes;
    Buffer row;
} Repeats;

bool repeats_check(Repeats *repeats, const Datasource *datasource, Slice name, const Slice *values,
                   Error **error);
void repeats_clear(Repeats *repeats);
