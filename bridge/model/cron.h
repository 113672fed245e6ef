/* Five-field cron over a wall clock, which knows no time zone. Its times are minutes since 1970. */
#pragma once

#include "base/instant.h"

/* Bit N of a set stands for the value N. */
typedef struct {
    uint64_t minutes, hours, days, months, weekdays;
    bool either_day; /* both day fields are restricted, so one match is enough */
} Cron;

/* `fields` are the five. An expression that no date matches is an error. */
bool cron_parse(Cron *cron, char *const *fields, Error **error);
/* The first match later than `after_minute`, or INSTANT_NEVER. */
int64_t cron_next(const Cron *cron, int64_t after_minute);
bool cron_every_hour(const Cron *cron);
