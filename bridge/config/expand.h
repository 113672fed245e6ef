/* Environment variables in the configuration's values. */
#pragma once

#include "base/error.h"

/* Replaces `${NAME}`, `${NAME:-default}` and `$$`, once; any other `$` stands for itself. An error quotes no
 * more of the text than a variable's name. The caller frees the result. */
char *expand_variables(const char *text, Error **error);
