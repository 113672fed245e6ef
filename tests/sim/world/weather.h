/* How likely each fault is, at each call that could meet it. All zeroes is calm. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double crash;
    double freeze;
    double lost_call;   /* or its answer */
    double late_commit; /* an EndTxn is held up, and arrives after its retry or its caller's error */
    double failed_write;
    int64_t latency_max_us;
    int64_t marker_delay_max_us;
    int64_t outage_until_us;
} Weather;

extern Weather weather;

/* Calls that change something are rarer than those that ask, and more is at stake. */
typedef enum {
    EXPOSURE_ASKING = 1,
    EXPOSURE_WRITING = 4,
    EXPOSURE_COMMITTING = 12,
} Exposure;

/* For the current process. */
bool weather_strikes(double probability, Exposure exposure);
/* Perhaps kills the current process. False if it is dead. */
bool weather_spares(Exposure exposure);
