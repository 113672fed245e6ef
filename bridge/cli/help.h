/* What --help prints. */
#pragma once

#include "cli/command.h"

/* `path` is the call that names the command, such as "deltaq schema posting". The caller frees the result. */
char *help_text(const Command *command, const char *path);
/* The summary as a sentence, then the details. The caller frees it. */
char *help_about(const Command *command);
