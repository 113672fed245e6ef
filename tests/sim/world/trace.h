/* What a simulation tells: its story, a digest of it, how often things happened, and violations. */
#pragma once

#include "base/buffer.h"

/* With `aloud`, the story goes to standard error, and the bridge's log with it. */
void trace_begin(uint64_t seed, bool aloud);
void trace(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Two runs of a seed must give the same digest. */
void trace_digest_add(Slice bytes);
uint64_t trace_digest(void);

/* Tells it, and counts it over all seeds. `what` must be a constant. */
void happened(const char *what);
/* Each that has, to its count, in the order of their names. */
GTree *happenings(void);

/* Ends the program, with the seed and how to replay it. */
G_NORETURN void violation(const char *kind, const char *format, ...) G_GNUC_PRINTF(2, 3);
