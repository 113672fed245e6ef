/* Accepting an incompatible structure change, at the price of a new init. */
#pragma once

#include <jansson.h>

#include "journal/structures.h"

/* What has been posted and is not published, by the lanes' checkpoints. */
typedef struct {
    int64_t staged;
    int64_t unstaged; /* in offsets, so transaction markers count too */
} Queued;

/* For an application that has been served. */
bool reinit_count_queued(const Bridge *bridge, const Application *application, Queued *queued, Error **error);

/* Takes each datasource with an incompatible change out of all destinations and the setup, and records the
 * new version with a barrier for it. It is refused while a node runs, while anything is queued, and without
 * `force` while a destination has not booked all. After a crash it can be run again.
 * Gives {"application", "version", "datasources", "destinations"}; with nothing to accept it changes nothing.
 */
json_t *reinit_accept(const Bridge *bridge, const Application *application, bool force, Error **error);
