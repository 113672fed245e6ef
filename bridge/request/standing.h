/* Where a destination stands in a delta queue, whether it takes requests or is a plain consumer group. */
#pragma once

#include "luw/delta_queue.h"
#include "request/destination.h"

/* For a group, sets both pointers of the subscription to the last edge at or before its committed offsets.
 * In a lane where it has never been seen with one, it stands at the first LUW that is left.
 *
 * Offsets expire, and a consumer that finds none goes on from somewhere else. So the subscription stores the
 * pointer at which the group was last seen. Once the offsets are gone, or do not continue that pointer, the
 * group stands there and is red, until it is rewound or its offsets are back at that place. */
bool standing_refresh(const Destination *destination, Subscription *subscription, const DeltaQueue *queue,
                      Error **error);
/* The same, and stores what it has seen. If the Kafka user may not do that, it warns and goes on: the offsets
 * still say where the group stands. The queue must have its barrier. */
bool standing_keep(Ledger *requests, const Destination *destination, Subscription *subscription,
                   const DeltaQueue *queue, Error **error);
/* Commits the pointer as the group's offsets. A group with members is ERROR_REFUSED. */
bool standing_move_group(const Destination *destination, const DeltaQueue *queue, const Pointer *to,
                         Error **error);
