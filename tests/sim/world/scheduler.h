/* Simulated time, and threads that take turns in it. One runs at a time, until it sleeps. The bridge's own
 * clocks, sleeps and process ids come here through the linker. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/instant.h"

typedef struct {
    char name[24];
    int id;
    int threads;
    /* Killed. Its threads run on only to free their memory: nothing that they do has an effect. */
    bool dead;
    bool sheltered; /* from all faults */
    int64_t frozen_until_us;
    int64_t skew_us; /* of its time of day */
    FILE *out;       /* its standard output, if that is captured */
} Process;

typedef struct Thread Thread;

/* Starts the clock anew, and returns when no thread is left. `first` runs in a sheltered process. */
void scheduler_run(void (*first)(void *), void *context);

/* It lasts as long as the run. */
Process *process_new(const char *name);
Process *process_current(void);
/* The one that `first` runs in. */
Process *process_sheltered(void);
void process_capture_output(FILE *out);

void thread_start(Process *process, void (*work)(void *), void *context);
Thread *thread_current(void);
void thread_sleep(int64_t duration_us);
/* A sleep that `thread_wake` cuts short, also from before it began. */
void thread_nap(int64_t at_most_us);
void thread_wake(Thread *thread);

/* Since the run began. */
int64_t clock_now(void);
/* Time that passes while nobody runs. */
void clock_skip(int64_t duration_us);
/* The true time of day. */
int64_t clock_instant(void);
