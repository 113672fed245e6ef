/* The hint for a name that is not among those allowed. */
#pragma once

#include "base/error.h"

/* Gives the error a hint: the name that `wrong` is probably a slip for, or else the list of `names`, which
 * are strings. Returns false. */
bool error_suggest(Error **error, const char *wrong, const GPtrArray *names);
