/* A posting is overtaken if one of its document that is no older has come by another partition. Only Kafka's
 * timestamps tell that, and they may be wrong, so it is neither published nor dropped until an operator names
 * it by its offset. */
#pragma once

#include "journal/bridge.h"
#include "journal/held.h"

#define CODE_OVERTAKEN "posting_overtaken"

/* Changes leave no images by which a lane could tell, so this searches the posting topic before a retry.
 * ERROR_REFUSED if the filter chooses one that is overtaken. */
bool overtaking_check_retry(const Bridge *bridge, const Application *application,
                            const GPtrArray *checkpoints, const HeldFilter *filter, Error **error);
