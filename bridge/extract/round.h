/* Private to this folder: one extraction, and the two ways in which it finds what has changed. */
#pragma once

#include "extract/mark.h"
#include "extract/query_rows.h"

typedef struct {
    const Extractor *extractor;
    const Datasource *datasource;
    const Relation *query;
    QueryRows *rows;
    int64_t began_at_us;
    const Mark *last;
    Mark *next;
    /* All rows will be read, after the pointer is set. So only the pointer is wanted, and none of the sinks.
     */
    bool compares;
    RowSink *changed;
    RowSink *gone;
    bool zoned; /* the delta field's values have offsets */
} Round;

/* Each sets the next mark's pointer, and puts the rows. Either may turn the round into a comparison instead.
 */
bool generic_delta_read(Round *round, Error **error);
bool change_pointers_read(Round *round, Error **error);

/* After a comparison that found so many rows new or changed: warns if a delta would not have found them. */
bool generic_delta_review(const Round *round, int64_t found, Error **error);

/* For people. The caller frees it. */
char *pointer_value_text(DeltaKind delta, int64_t value);
