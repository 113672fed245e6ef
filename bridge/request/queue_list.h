/* The lanes' extraction queues as JSON, for `queues` and the monitor. */
#pragma once

#include <jansson.h>

#include "journal/bridge.h"

/* Appends an object for each of the application's checkpoints. */
bool queue_list_add(json_t *queues, const Bridge *bridge, const Application *application,
                    const GPtrArray *checkpoints, Error **error);
