/* A command is declared once, and that gives its parsing, its help and its part of docs/commands.md. */
#pragma once

#include <jansson.h>

#include "journal/bridge.h"
#include "journal/versions.h"

#define COMMAND_ARGUMENTS_MAX 4
#define COMMAND_OPTIONS_MAX 24
#define COMMAND_SUBCOMMANDS_MAX 32

/* One call of a command. It owns all that the functions below return. */
typedef struct Invocation Invocation;

/* Positional. The last may be optional: its name is then in square brackets, and its value may be NULL. */
typedef struct {
    const char *name; /* "APPLICATION" */
    const char *help; /* lower case, no full stop, as every `help` and `summary` */
} CommandArgument;

typedef enum {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_TEXTS, /* may be given several times */
    OPTION_DURATION,
} OptionKind;

typedef struct {
    const char *name; /* without the dashes */
    OptionKind kind;
    const char *value_name; /* "TID"; NULL for a flag */
    const char *otherwise;  /* the default, as a user would type it; may be NULL */
    const char *help;
} CommandOption;

/* Each list ends at its first empty entry. Every command also takes --config, --json and --help. */
typedef struct Command {
    const char *name;
    const char *summary;
    const char *details; /* sentences for the help and the manual; may be NULL */
    CommandArgument arguments[COMMAND_ARGUMENTS_MAX + 1];
    CommandOption options[COMMAND_OPTIONS_MAX + 1];
    const char *example; /* a whole call: "deltaq run sales" */
    /* A group has subcommands, and neither `run` nor an example of its own. */
    const struct Command *subcommands[COMMAND_SUBCOMMANDS_MAX + 1];
    bool unconfigured; /* it reads no configuration, and so has no invocation_config, _kafka or _bridge */
    bool as_written;   /* it holds the configuration against the catalog by itself */
    bool shows_losses; /* it goes on though a lane's journal is lost, to show that */
    /* Called once the arguments are checked and the configuration is loaded. The caller reports the error,
     * and any failed write to standard output. */
    bool (*run)(Invocation *call, Error **error);
} Command;

const Config *invocation_config(const Invocation *call);
/* Made at the first call, which holds the configuration against the catalog. If the file is stale, that call
 * fails, and the command is run again with the catalog's version: so ask before reading standard input. */
Kafka *invocation_kafka(Invocation *call, Error **error);
const Bridge *invocation_bridge(Invocation *call, Error **error);
/* After the catalog has gained a version. It frees the configuration that invocation_config gave before. */
bool invocation_agree_again(Invocation *call, Error **error);
/* The configuration as its file has it, which outlives every agreement. */
const Config *invocation_file(const Invocation *call);
/* After invocation_bridge: the catalog's versions of the application that the first argument names. */
const Versions *invocation_versions(const Invocation *call);
/* For a command with `as_written` that writes records, once it has its bridge. */
bool invocation_learn_format(Invocation *call, Error **error);
/* For a command that only writes postings of this application, as the file describes them. */
Kafka *invocation_kafka_for_producer(Invocation *call, const Application *application, Error **error);

/* By the names in the Command; any other name is a bug. */
const char *invocation_argument(const Invocation *call, const char *name);
bool invocation_flag(const Invocation *call, const char *name);
/* NULL if it was not given and has no default. */
const char *invocation_text(const Invocation *call, const char *name);
/* Ends with NULL; never NULL itself. */
const char *const *invocation_texts(const Invocation *call, const char *name);
/* -1 if it was not given and has no default. */
int64_t invocation_duration_us(const Invocation *call, const char *name);

/* Sets `choice` to the value's index in `choices`, which ends with NULL. With no value it leaves it alone. */
bool invocation_choice(const Invocation *call, const char *name, const char *const *choices, int *choice,
                       Error **error);
/* The one that the argument APPLICATION names. */
const Application *invocation_application(const Invocation *call, Error **error);
/* The one that the argument [APPLICATION] names, or without it all. The caller frees the list. */
GPtrArray *invocation_applications(const Invocation *call, Error **error);

/* For options that do not go together: ERROR_USAGE, with the command's help as the hint. Returns false. */
bool invocation_misused(const Invocation *call, const char *problem, Error **error);

/* Whether --json was given: the command then prints one object, and nothing else, on standard output. */
bool invocation_json(const Invocation *call);
/* Prints that object, and takes the reference. An error after it goes to standard error only. */
void invocation_print_json(Invocation *call, json_t *object);
/* For an object too large to build: the command writes it to standard output itself, after this call. */
void invocation_stream_json(Invocation *call);
