#include "cli/tree.h"

const Command root_command = {
    .name = "deltaq",
    .summary = "turn postings on Kafka into ordered, signed deltas, exactly once",
    .details = "Each command has its own --help.",
    .subcommands = {&new_command,         &serve_command,      &run_command,         &queues_command,
                    &job_command,         &held_command,       &post_command,        &extract_command,
                    &show_command,        &request_command,    &confirm_command,     &fail_command,
                    &requests_command,    &replay_command,     &destination_command, &init_command,
                    &setup_command,       &check_command,      &trim_command,        &describe_command,
                    &diagnose_command,    &schema_command,     &topics_command,      &lanes_command,
                    &accept_loss_command, &completion_command, &manual_command},
};
