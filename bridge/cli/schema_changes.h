/* The subcommands of `schema` that deal with structure changes. */
#pragma once

#include "cli/command.h"

extern const Command schema_check_command;
extern const Command schema_accept_command;
extern const Command schema_history_command;
