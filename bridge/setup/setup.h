/* Setup tables: an application's state, loaded from an export while postings go on. Each step can be killed
 * and run again, since nothing counts until the catalog says so. */
#pragma once

#include "setup/generation.h"

typedef struct {
    const Bridge *bridge;
    const Application *application;
    Ledger *catalog;
    int64_t memory_bytes; /* for a fold */
} SetupJob;

/* Notes the cut that an export must not be older than. */
bool setup_begin(const SetupJob *job, Error **error);

/* Puts rows of the extract structure to the sink, without finishing it. */
typedef bool (*RowSource)(void *context, RowSink *sink, Error **error);
bool setup_load(const SetupJob *job, const Datasource *datasource, RowSource source, void *context,
                int64_t *rows, Error **error);

/* Runs the application, folds the deltas since the begin into the loads, and makes that the current
 * generation. */
bool setup_finish(const SetupJob *job, int64_t timeout_us, Error **error);
/* Folds the deltas into the current generation; with none, from LUW 1. */
bool setup_refresh(const SetupJob *job, Error **error);
/* Unless `force`, it refuses to delete a current generation that the deltas could not give back. */
bool setup_delete(const SetupJob *job, bool only_unfinished, bool force, Error **error);
/* Deletes the packages of earlier generations and failed loads, but those of the last one only if the current
 * one is from before `before_us`. */
bool setup_trim(const SetupJob *job, int64_t before_us, Error **error);
