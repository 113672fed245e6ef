/* What may come next on a command line. */
#pragma once

#include "cli/command.h"

/* The words that could replace the last one of `line`, which is empty if the line ends in a blank. None
 * where only a file's name or free text fits. Ends with NULL; the caller frees it. */
char **candidates_for(const Command *root, const char *line);
