/* Runs the command that a program's arguments name, and reports how it ended. */
#pragma once

#include "cli/command.h"

/* Returns the exit code. */
int dispatch(const Command *root, char **argv);
/* The file that a command reads. `given` is the value of --config, or NULL. */
const char *dispatch_config_path(const char *given);
