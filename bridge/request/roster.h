/* Registering, listing and deleting destinations. */
#pragma once

#include <jansson.h>

#include "request/destination.h"

/* Makes a plain consumer group a destination of the target's datasources. */
bool roster_register(const Bridge *bridge, const char *name, const char *target, const char *group,
                     Error **error);
/* Of all its datasources, with its history; or of just one. A group's offsets stay. */
bool roster_delete(const Bridge *bridge, const char *name, const char *datasource, Error **error);
/* An array with an object for each destination and datasource. Its `problem` says why it cannot go on.
 * Where each group stands is stored. */
json_t *roster_list(const Bridge *bridge, Error **error);
/* The same for destinations that are read already, with no `problem`. It stores nothing. */
json_t *roster_of(const Bridge *bridge, const GPtrArray *destinations, Error **error);
