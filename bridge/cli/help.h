/* What --help prints. */
#pragma once

#include "cli/command.h"

/* `path` is the call that names the command, such as "deltaq schema posting". The caller frees the result. */
char *help_text(const Command *command, const char *path);
/* The summary as a sentence, then the details. The caller frees it. */
char *help_about(const Command *command);
/* Such as "deltaq run APPLICATION [OPTION...]". The caller frees it. */
char *help_usage(const Command *command, const char *path);

typedef void HelpPut(GString *out, const char *label, const char *help);
/* The command's own options, and those that all commands have. */
void help_each_option(const Command *command, HelpPut *put, GString *out);
void help_each_common_option(const Command *command, HelpPut *put, GString *out);
