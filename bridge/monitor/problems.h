/* What is wrong, and the commands that mend it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* From the status of monitor.c: an array of {"kind", "severity", "title", "detail", "remedy"}, errors first.
 * In a remedy, and only there, commands stand in backquotes. */
json_t *problems_of(const json_t *status, int64_t now_us);
/* Of an application in the overview: the held postings that wait for an operator, or behind such a one. */
int64_t problems_stuck_postings(const json_t *status, const json_t *application);
/* Whether a destination's next delta depends on the request. */
bool problems_bears_on_deltas(const json_t *overview, const json_t *request);
