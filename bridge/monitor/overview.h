/* What is cheap to know: the lanes, the recent runs, the destinations and their requests. */
#pragma once

#include "monitor/gatherer.h"

/* Gives {"applications", "destinations", "requests"}. */
extern const Subject overview_subject;
