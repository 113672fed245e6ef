/* The real command line, in a process of its own that faults can strike. */
#pragma once

#include "cli/command.h"

typedef struct {
    json_t *output; /* NULL if it printed none, or was killed */
    Error *error;   /* NULL if it succeeded */
} Outcome;

/* Runs `deltaq --json WORDS`, split at blanks, and waits for its end. An error that no fault explains, as of
 * wrong usage, is a violation. */
Outcome command(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same with this file, not with one that is at hand. */
Outcome command_with(const Config *file, const char *words);
void outcome_clear(Outcome *outcome);
/* Just whether it succeeded. */
#define command_succeeds(...) outcome_is_success(command(__VA_ARGS__))
bool outcome_is_success(Outcome outcome);
bool outcome_is_refusal(const Outcome *outcome);
const char *member_text(const json_t *object, const char *name);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)
