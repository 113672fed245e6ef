/* Where a request's rows go, and in which format. */
#pragma once

#include "codec/format.h"
#include "request/view.h"

/* In `topic`, this stands for the name of each datasource. */
#define DATASOURCE_PLACEHOLDER "{datasource}"

/* At most one of `out`, `exec` and `topic` is set. */
typedef struct {
    const char *out; /* "-" is standard output */
    const char *exec;
    const char *topic;
    Format format;
    bool spreadsheet;                  /* CSV in which no text can become a formula */
    bool folder;                       /* a whole application: one file per datasource */
    bool keep_stdout;                  /* it is ours, so a loader's standard output goes to standard error */
    const GPtrArray *secret_variables; /* the names that a loader does not inherit; may be NULL */
} SinkOptions;
