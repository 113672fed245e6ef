/* Private to this folder: whose turn it is among a lane's partitions. A document's postings may lie in two of
 * them, since partitions were added or producers choose differently, and the older must go first. */
#pragma once

#include "lane/tenure.h"

/* Whether the lane compares the heads of its backlogs, rather than reading one after the other. */
bool turns_merge(const Tenure *tenure);
/* Before a batch: finds the staged postings that are from before partitions were added. */
bool turns_scout(Tenure *tenure, Error **error);
/* Whether the head of `backlog` goes before that of `other`. Both heads must be read. */
bool turns_precedes(const Application *application, const Backlog *backlog, const Backlog *other);
/* Whether `direct` must wait, since a partition with nothing staged may be about to bring an older posting. A
 * run needs no such wait: it stages up to its cut first. */
bool turns_await_head(const Tenure *tenure);
