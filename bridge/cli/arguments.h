/* Every user of the machine can read a process's arguments. */
#pragma once

/* Returns a copy, which the caller frees, and overwrites the secrets in `argv` itself. */
char **arguments_conceal(char **argv);
