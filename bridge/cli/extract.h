/* What `check` shares with `extract`. */
#pragma once

#include "cli/command.h"

/* `check --extract`, with at most so many of the rows shown. */
bool extract_try(Invocation *call, const Application *application, int64_t shown_max, Error **error);
