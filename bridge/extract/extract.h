/* Pulls an application's changed rows from its database, and posts them. The postings are whole documents, so
 * a row that is posted again gives no delta: an extraction may be killed at any point and run again. */
#pragma once

#include "journal/bridge.h"
#include "source/state_sink.h"

typedef struct {
    bool compare;                /* all rows, whatever the schedule */
    bool force;                  /* a comparison may delete most rows */
    StateSink *trial;            /* if set, it gets what would be posted, and nothing is written */
    bool (*stop)(void *context); /* may be NULL; if true, the extraction fails soon */
    void *context;
} ExtractOptions;

typedef struct {
    bool compared;
    int64_t rows; /* that were read */
    int64_t states;
    int64_t deletions;
    char *pointer;   /* NULL if there is none */
    char *done_with; /* the change pointers up to this number are no longer needed; may be NULL */
} Extraction;

/* Fails if the application has no extractor, or the build no ODBC. Call it before any thread starts. */
bool extract_prepare(const Application *application, Error **error);
/* Into an extraction of all zeroes, which the caller clears whatever the result. */
bool extract_run(const Bridge *bridge, const Application *application, const ExtractOptions *options,
                 Extraction *extraction, Error **error);
void extraction_clear(Extraction *extraction);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Extraction, extraction_clear)
