/* What the commands that call a lane share with `run`. */
#pragma once

#include "cli/command.h"
#include "journal/call.h"

/* Sets `to` to lane 0 of the argument APPLICATION, with the option --timeout. */
bool run_address_lane(Invocation *call, LaneCall *to, Error **error);
/* Prints the event of a run's end. If the run failed, that is the error. */
bool run_report(Invocation *call, json_t *event, Error **error);
