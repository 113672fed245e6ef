/* `check` with a file: no broker is needed. */
#pragma once

#include "cli/row_file_options.h"

/* `target` is an application, for a file of postings, or a datasource, for a file of rows. */
bool check_file(Invocation *call, const char *target, const char *path, int64_t shown_max, Error **error);
