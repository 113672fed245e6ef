/* Where images are derived, loads go through the lanes, which take the rows of what they do not know. */
#pragma once

#include "setup/setup.h"

/* Returns once the commands are in Kafka. A lane carries them out before any run that is called later.
 * It adds their number to `sent`. */
bool seeds_sow(const SetupJob *job, const Versions *versions, const GPtrArray *loads, int64_t *sent,
               Error **error);
