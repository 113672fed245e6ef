/* Private to this folder: whose turn it is among a lane's partitions. A document's postings may lie in two of
 * them, since partitions were added or producers choose differently, and the older must go first. */
#pragma once

#include "lane/tenure.h"

/* Whether the lane compares the heads of its backlogs, rather than reading one after the other. */
bool turns_merge(const Tenure *tenure);
