/* Where a destination stands in a delta queue, whether it takes requests or is a plain consumer group. */
#pragma once

#include "luw/delta_queue.h"
#include "request/destination.h"

/* For a group, sets both pointers of the subscription to the last edge at or before its committed offsets.
 * With no offset it stands at the first LUW that is left; with one that is trimmed away, at a trimmed
 * pointer. */
bool standing_refresh(const Destination *destination, Subscription *subscription, const DeltaQueue *queue,
                      Error **error);
/* Commits the pointer as the group's offsets. A group with members is ERROR_REFUSED. */
bool standing_move_group(const Destination *destination, const DeltaQueue *queue, const Pointer *to,
                         Error **error);
