/* The inside of an Invocation, for the code that parses and runs commands. Commands use command.h. */
#pragma once

#include "cli/command.h"
#include "journal/agreement.h"

struct Invocation {
    const Command *command;
    char *path;       /* "deltaq schema posting" */
    char **arguments; /* for a group: the subcommand's name and all that follows it */
    struct {
        gboolean set;
        char **texts;
        int64_t duration_us;
    } values[COMMAND_OPTIONS_MAX];
    char *config_path;
    gboolean json, help, version;
    bool json_printed;
    Config *config;
    Agreement *agreement; /* NULL until the command first uses Kafka */
    Kafka *kafka;
    Bridge bridge;
};

/* Fills an empty invocation from a program's `argv`. `json` is set even after an error. Unless `help` or
 * `version` is set, the command can then be run. */
bool invocation_parse(Invocation *call, const Command *root, char **argv, Error **error);
/* Once `config` is set, if the command reads one. */
bool invocation_run(Invocation *call, Error **error);
void invocation_release(Invocation *call);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_release)
