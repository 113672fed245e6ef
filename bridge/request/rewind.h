/* Moves a destination's pointers by hand. */
#pragma once

#include "request/destination.h"

typedef struct {
    const char *destination;
    const char *to;         /* a pointer; the TID of the LUW that is to come next; or a time */
    const char *datasource; /* NULL for all that the destination has */
    bool force;             /* it may skip LUWs */
} RewindOptions;

/* Gives its entry in the destination's history. */
Request *destination_rewind(const Bridge *bridge, const RewindOptions *options, Error **error);
