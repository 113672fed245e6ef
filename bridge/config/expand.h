/* Environment variables in the configuration's values. */
#pragma once

#include "base/error.h"

#define CODE_VARIABLE_UNSET "variable_unset"

/* Replaces `${NAME}`, `${NAME:-default}` and `$$`, once; any other `$` stands for itself. An error quotes no
 * more of the text than a variable's name. The caller frees the result. */
char *expand_variables(const char *text, Error **error);
/* Adds the names of the variables that the text refers to, unless the list of texts has them. */
void expand_list_variables(const char *text, GPtrArray *names);
