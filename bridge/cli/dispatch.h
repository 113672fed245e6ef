/* Runs the command that a program's arguments name, and reports how it ended. */
#pragma once

#include "cli/command.h"

/* Returns the exit code. */
int dispatch(const Command *root, char **argv);
