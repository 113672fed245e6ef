/* A thread that reads something from Kafka when it is asked for, and keeps the result. While nobody asks, it
 * has no connection and does not wake. */
#pragma once

#include <jansson.h>

#include "journal/bridge.h"

typedef struct Gatherer Gatherer;

typedef struct {
    /* Gives an object. `memory` starts as NULL, and lasts while `bridge` does. */
    json_t *(*read)(const Bridge *bridge, void **memory, Error **error);
    GDestroyNotify forget; /* frees the memory; NULL if none is kept */
    int rest;              /* a result counts as fresh for at least so many times as long as it took */
} Subject;

Gatherer *gatherer_start(const Config *config, Subject subject);
/* Ends all waiting, now and later. */
void gatherer_interrupt(Gatherer *gatherer);
void gatherer_free(Gatherer *gatherer);

/* Starts a reading, unless one is under way or the last is fresh. */
void gatherer_ask(Gatherer *gatherer, int64_t fresh_us);
/* Waits for a reading that is under way, at most until `deadline_us` on the monotonic clock. Gives a copy of
 * the last result with its time as "at", or an empty object; and with "failure" if no newer could be read. */
json_t *gatherer_take(Gatherer *gatherer, int64_t deadline_us);
