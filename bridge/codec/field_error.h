/* Says in which field an error was met. */
#pragma once

#include "base/error.h"

/* Puts the name before the message, and makes it the fact `field`. Returns false. */
static inline bool error_in_field(Error **error, Slice name)
{
    error_prefix(error, "%.*s", SLICE_ARGS(name));
    return error_add_fact(error, fact_slice("field", name));
}
