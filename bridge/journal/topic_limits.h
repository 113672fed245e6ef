/* The limits that follow where a topic's settings are safe, but not those of the plan. */
#pragma once

#include <jansson.h>

#include "journal/topic_plan.h"

/* The largest value of a record, under these settings. */
int64_t topic_limits_value_bytes(GHashTable *settings);

/* `limits` is an array of objects with "setting", "value", "limit" and "topics". Topics that have the same
 * limit for the same reason share one. */
void topic_limits_add(json_t *limits, const PlannedTopic *topic, GHashTable *settings);
/* One of them as a sentence, for the caller to free. */
char *topic_limit_text(const json_t *limit);
