/* Carrying out requests. They need only Kafka, not a running bridge. */
#pragma once

#include "journal/versions.h"
#include "request/destination.h"
#include "request/sink.h"

typedef struct {
    const char *target; /* a datasource, or an application */
    const char *destination;
    RequestMode mode;
    const char *const *conditions; /* the selection; ends with NULL */
    bool dry_run;
    bool repeat;
    const char *after; /* a pointer's text, or NULL */
    bool from_earliest;
    ViewOptions view;
    SinkOptions sink;
    /* With a topic: if set, the request keeps going until this says to stop. */
    bool (*stop_following)(const void *context);
    const void *context;
    /* If set, the request fails with CODE_CATALOG_CHANGED before it gives rows of a later version. */
    const VersionCounts *agreed;
    const Request *predecessor; /* a follower that this one goes on from, or NULL */
} RequestOptions;

/* Sets `request` once one is recorded, which may be so even on failure. The caller frees it. */
bool request_make(const Bridge *bridge, const RequestOptions *options, Request **request, Error **error);

typedef struct {
    const char *datasource;
    int64_t rows;
    int64_t luws;
    GPtrArray *first_rows; /* JSON objects */
} Preview;

/* What the request would give: a Preview for each datasource. `options` must say `dry_run`. */
GPtrArray *request_preview(const Bridge *bridge, const RequestOptions *options, int64_t rows_max,
                           Error **error);
