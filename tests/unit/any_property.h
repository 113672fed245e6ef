#pragma once

#include "base/error.h"

/* For config_load, in tests that do not link librdkafka. */
static inline bool any_property(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *value,
                                G_GNUC_UNUSED Error **error)
{
    return true;
}
