/* Private to this folder: which documents the application's other lanes have, as their journals say. The
 * store keeps the names. */
#pragma once

#include "journal/checkpoint.h"
#include "lane/lane.h"

#define NO_LANE (-1)

typedef struct Neighbours Neighbours;

/* It borrows `lane`. */
Neighbours *neighbours_open(const LaneOptions *lane, const Checkpoint *checkpoint, Error **error);
void neighbours_free(Neighbours *neighbours);

/* Reads each journal to its high watermark, so it learns all that was committed before the call. */
bool neighbours_read(Neighbours *neighbours, int64_t now_us, Error **error);
/* As of the last reading: a lane that has this name's image, deletion or claim, or NO_LANE. */
bool neighbours_find(Neighbours *neighbours, Slice name, int32_t *lane, Error **error);
/* Likewise: a lane that publishes without claims. */
bool neighbours_find_unclaiming(Neighbours *neighbours, int32_t *lane, Error **error);
