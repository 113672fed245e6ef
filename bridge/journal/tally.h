/* What a lane, or all lanes of a run, have published. */
#pragma once

#include "codec/wire.h"

typedef struct {
    char *datasource;
    int32_t lane;
    int64_t luws;
    int64_t rows;
    int64_t first_tid;
    int64_t last_tid;
} OutputTally;

typedef struct {
    int64_t postings; /* taken from the queue: rejected and held ones too */
    int64_t rejected;
    int64_t released; /* held earlier, and published now */
    int64_t held;     /* when the lane reported */
    int64_t unknown_fields;
    int64_t stale;      /* dropped for their version, or as repeats */
    int64_t superseded; /* held, and dropped for a later posting */
    GPtrArray *outputs; /* of OutputTally, by lane; NULL until the first */
} Tally;

void tally_clear(Tally *tally);
void tally_wire(Wire *wire, Tally *tally);
/* `later` comes after what the tally has of that datasource and lane. */
void tally_add_output(Tally *tally, const OutputTally *later);
void tally_add(Tally *tally, const Tally *later);
