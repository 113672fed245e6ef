/* When the trimmed LUWs were published. The topic no longer says, and without it nobody could tell whether a
 * time before the first LUW that is left asks for any that are gone. */
#pragma once

#include "luw/delta_queue.h"

typedef struct {
    int64_t luw;
    int64_t before_us;
} LaneTime;

/* Its record is a `GPtrArray *` of LaneTime. */
extern RecordType floor_time_type;

/* Within the change that raises the floor to `floor`. All LUWs before that are older than `before_us`. */
bool floor_time_raise(Ledger *requests, const DeltaQueue *queue, const Pointer *floor, int64_t before_us,
                      Error **error);
/* The edge before the first LUW that was published at `instant_us` or later. ERROR_REFUSED if such an LUW may
 * be gone. */
Pointer *floor_time_find(const Ledger *requests, const DeltaQueue *queue, int64_t instant_us, Error **error);
