/* Whether the setup and the delta queue of a datasource still have all that the bridge has not given up
 * itself. Something else may have deleted records, let them expire, or made a topic again. */
#pragma once

#include "luw/delta_queue.h"

#define CODE_LUWS_LOST "luws_lost"

/* Refreshes both ledgers. A loss is ERROR_INCONSISTENT, with the code CODE_LUWS_LOST or CODE_SETUP_LOST,
 * until a new setup covers it. With the first, the fact `generation` is 0 if the datasource has no setup. */
bool coverage_check(Ledger *requests, Ledger *catalog, const DeltaQueue *queue, Error **error);
/* The same for the delta queue alone. */
bool coverage_check_luws(Ledger *requests, Ledger *catalog, const DeltaQueue *queue, Error **error);
