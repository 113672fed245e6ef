/* Tells whether the process that carries out a request still lives. A host's name and a process id cannot:
 * containers share both. So the process holds locks, which the kernel frees when it and its loader are gone.
 */
#pragma once

#include <glib.h>

typedef struct {
    char *text;    /* for the request's record */
    GArray *locks; /* of int: the descriptors */
} Runner;

typedef enum {
    RUNNER_LIVES,
    RUNNER_DEAD,
    RUNNER_OUT_OF_SIGHT, /* as on another machine, or before this one was started */
} RunnerState;

/* This process, until it is freed. */
Runner *runner_new(void);
void runner_free(Runner *runner);

RunnerState runner_state(const char *text);
/* The part of `text` that is for people. */
const char *runner_name(const char *text);
