/* When collective runs are due. Immutable, and reads no clock. */
#pragma once

#include "base/instant.h"

typedef struct Schedule Schedule;

/* `text` is five-field cron, "every DURATION" or "manual"; `time_zone` an IANA name. Errors are ERROR_USAGE.
 */
Schedule *schedule_parse(const char *text, const char *time_zone, Error **error);
void schedule_free(Schedule *schedule);

const char *schedule_text(const Schedule *schedule);
/* The first due time later than `after_us`, or INSTANT_NEVER. */
int64_t schedule_next(const Schedule *schedule, int64_t after_us);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)
