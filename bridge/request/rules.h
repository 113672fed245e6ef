/* How requests move a destination's pointers. No I/O. What is not allowed in the present state is
 * ERROR_REFUSED. */
#pragma once

#include "request/destination.h"

/* Adds one datasource to a delta request: from where the destination stands, or from `after`, up to `cut`. */
bool rules_plan_delta(const Destination *destination, Request *request, const Pointer *cut,
                      const Pointer *after, bool repeat, Error **error);
/* After all datasources: `--repeat` needs something to repeat. */
bool rules_check_repeat(const Request *request, Error **error);
/* Adds one datasource to a request of any other mode. Its state is that at `after` or else at `cut`; but for
 * a destination that takes deltas it is that at GOTTID, or the next delta would count a change twice. */
bool rules_plan_state(const Destination *destination, Request *request, const Pointer *cut,
                      const Pointer *after, Error **error);

/* Whether a request planned on `planned` may still be applied to `present`. Only the status may have changed
 * if `any_status`. */
bool rules_check_unchanged(const Destination *planned, const Destination *present, const Request *request,
                           bool any_status, Error **error);
/* Makes it the newest request of its datasources: GETTID goes to its start, and GOTTID to its end. A
 * further init and a repair move neither, and a full load changes nothing. */
void rules_apply(Destination *destination, const Request *request);
/* Takes the newest request back, so that its datasources stand as in `before`, and makes it red. */
void rules_undo(Destination *destination, const Destination *before, Request *request);

bool rules_is_newest(const Destination *destination, const Request *request);
/* Whether it is yellow, and the newest of any of its datasources: others may have moved on alone. */
bool rules_is_awaited(const Destination *destination, const Request *request);
/* Confirms or fails it. Failing an init removes it. */
bool rules_settle(Destination *destination, Request *request, RequestStatus status, Error **error);

/* With its last init, a datasource leaves the destination. */
void rules_remove_init(Destination *destination, const char *id);

/* All that the destination surely holds. */
const Pointer *rules_booked(const Subscription *subscription);
