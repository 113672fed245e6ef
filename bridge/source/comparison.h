/* Sets the rows that a source has beside those that the bridge knows, in bounded memory. */
#pragma once

#include "luw/row_sink.h"
#include "source/state_sink.h"

typedef struct Comparison Comparison;

typedef struct {
    int64_t added;
    int64_t changed;
    int64_t unchanged;
    int64_t deleted;
    int64_t overruled; /* rows that a later one with their key has replaced */
} Differences;

typedef enum {
    KNOWN_ROW,
    KNOWN_DELETED,
    KNOWN_UNSETTLED, /* a posting of it is held or will be, so it differs from any row */
} Known;

/* `source` names where the rows come from, for errors. With `last_counts`, a key may have several rows;
 * otherwise they must be equal. */
Comparison *comparison_new(const Datasource *datasource, const char *source, bool last_counts,
                           int64_t memory_bytes);
void comparison_free(Comparison *comparison);

/* What is said of a document last counts. `row` is for KNOWN_ROW. */
bool comparison_know(Comparison *comparison, Slice name, Known known, Slice row, Error **error);
bool comparison_knows_any(const Comparison *comparison);
/* Takes the source's rows, before or after the known ones. */
RowSink *comparison_rows(Comparison *comparison);
/* Of those rows. */
int64_t comparison_bytes(const Comparison *comparison);

/* Puts each row that differs, and a deletion for each known one that the source lacks. */
bool comparison_finish(Comparison *comparison, StateSink *sink, Differences *differences, Error **error);
/* The error for two rows with one key. Returns false. */
bool comparison_refuse_repeat(const Datasource *datasource, const char *source, Slice name, Error **error);
/* ERROR_REFUSED if more than half of the known rows would go. */
bool differences_check_deletions(const Differences *differences, const char *source, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
