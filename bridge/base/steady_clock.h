/* The time by which ages are judged before something is deleted. When the clock steps forward, all that was
 * stamped before seems older than it is; so for a while this clock goes on as if there had been no step. */
#pragma once

#include <stdint.h>

/* Starts as all zeroes, but for `memory_us`. */
typedef struct {
    int64_t memory_us; /* for how long a step is left out: the greatest age that is judged */
    int64_t last_real_us;
    int64_t last_monotonic_us;
    int64_t stepped_us;
    int64_t stepped_at_us; /* monotonic */
} SteadyClock;

/* Takes a reading of both clocks. The result is never after `real_us`. */
int64_t steady_clock_read(SteadyClock *clock, int64_t real_us, int64_t monotonic_us);
