#pragma once

#include "cli/command.h"

/* Prints the event of a run's end. If the run failed, that is the error. */
bool run_report(Invocation *call, json_t *event, Error **error);
