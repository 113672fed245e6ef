/* A further init gives its rows once, at its cut. A target that is restored to before that cut has lost them,
 * and no delta brings them again. */
#pragma once

#include "request/destination.h"

/* ERROR_REFUSED if going back to `pointer` crosses such an init of the destination. */
bool further_inits_check(const Ledger *requests, const Destination *destination, const Pointer *pointer,
                         Error **error);
