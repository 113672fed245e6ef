/* A datasource's floor: trimming may delete all before it. Trim publishes the floor, reads the pointers again
 * and then deletes; whoever moves a pointer back writes it and then checks the floor. So one sees the other.
 */
#pragma once

#include "journal/ledger.h"
#include "luw/delta_queue.h"

/* Its record is a `Pointer *`. */
extern RecordType floor_type;

/* At the start if there is none, or it belongs to an earlier topic of that name. */
Pointer *floor_get(const Ledger *requests, const DeltaQueue *queue, Error **error);
/* The first edge that is neither trimmed away nor about to be. */
Pointer *floor_earliest(const Ledger *requests, const DeltaQueue *queue, Error **error);
/* Within a change. A floor must never be lowered: an earlier trim may still be about to delete. */
bool floor_put(Ledger *requests, const Pointer *floor, Error **error);
/* A pointer below the floor, as the ledger was last read, is ERROR_REFUSED. */
bool floor_admits(const Ledger *requests, const DeltaQueue *queue, const Pointer *pointer, Error **error);
/* The same after refreshing the ledger. */
bool floor_check(Ledger *requests, const DeltaQueue *queue, const Pointer *pointer, Error **error);
