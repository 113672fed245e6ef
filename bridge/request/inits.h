/* The inits of destinations, whose selections together say what their deltas cover. */
#pragma once

#include <jansson.h>

#include "request/destination.h"

/* An array with an object for each init and datasource. `name` is a destination's, or NULL for all. */
json_t *inits_list(const Bridge *bridge, const char *name, Error **error);
/* Deltas leave its rows out from then on. With its last init, a destination stops taking that datasource. */
bool inits_delete(const Bridge *bridge, const char *id, Error **error);
/* Adds an incompatible Difference for each init whose selection the configured structures would not take. */
bool inits_judge(const Bridge *bridge, const Application *application, GPtrArray *differences, Error **error);
