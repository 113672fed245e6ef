/* The commands of the program. Each is defined in the file of its name; `confirm` and `fail` are in
 * request.c. */
#pragma once

#include "cli/command.h"

extern const Command root_command;

extern const Command check_command;
extern const Command completion_command;
extern const Command confirm_command;
extern const Command describe_command;
extern const Command destination_command;
extern const Command diagnose_command;
extern const Command extract_command;
extern const Command fail_command;
extern const Command held_command;
extern const Command init_command;
extern const Command job_command;
extern const Command lanes_command;
extern const Command accept_loss_command;
extern const Command manual_command;
extern const Command new_command;
extern const Command post_command;
extern const Command queues_command;
extern const Command replay_command;
extern const Command request_command;
extern const Command requests_command;
extern const Command run_command;
extern const Command schema_command;
extern const Command serve_command;
extern const Command setup_command;
extern const Command show_command;
extern const Command topics_command;
extern const Command trim_command;
