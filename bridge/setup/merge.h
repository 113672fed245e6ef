/* The fold without its I/O: changes in any order, over rows in the order of their keys. */
#pragma once

#include "luw/row_sink.h"
#include "model/datasource.h"

typedef struct Merge Merge;

/* All three sinks have rows of the datasource's `row_structure`. It borrows `out`. */
Merge *merge_new(const Datasource *datasource, RowSink *out, int64_t memory_bytes);
void merge_free(Merge *merge);

/* Put all changes first: of one key, the last counts. */
RowSink *merge_changes(Merge *merge);
/* Then the rows that an earlier merge gave. Finishing this one gives the rest, and finishes `out`. */
RowSink *merge_base(Merge *merge);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merge, merge_free)
