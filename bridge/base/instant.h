/* Instants and durations are int64_t microseconds, counted from 1970 in UTC. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MILLISECOND_US ((int64_t)1000)
#define SECOND_US (1000 * MILLISECOND_US)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)
#define INSTANT_NEVER INT64_MAX

/* "2010-12-01T08:26:00Z", with a fraction only if there is one. The caller frees it. */
char *instant_text(int64_t instant_us);
/* Reads "500ms", "30s", "10m", "2h", "14d" and sums such as "1h30m". The error is ERROR_USAGE. */
bool duration_parse(const char *text, int64_t *duration_us, Error **error);
/* For people, rounded: "850ms", "12.3s", "5m10s", "3d4h". The caller frees it. */
char *duration_text(int64_t duration_us);
