/* Carrying out requests. They need only Kafka, not a running bridge. */
#pragma once

#include "request/destination.h"
#include "request/sink.h"

typedef struct {
    const char *target; /* a datasource, or an application */
    const char *destination;
    RequestMode mode;
    bool repeat;
    const char *after; /* a pointer's text, or NULL */
    bool from_earliest;
    ViewOptions view;
    SinkOptions sink;
    /* With a topic: if set, the request keeps going until this says to stop. */
    bool (*stop_following)(const void *context);
    const void *context;
} RequestOptions;

/* Sets `request` once one is recorded, which may be so even on failure. The caller frees it. */
bool request_make(const Bridge *bridge, const RequestOptions *options, Request **request, Error **error);

/* Confirms or fails the request with this id. `reason` may be NULL. */
Request *request_settle(const Bridge *bridge, const char *id, RequestStatus status, const char *reason,
                        Error **error);

/* The datasources that a target names, and their application. The list does not own them. */
GPtrArray *request_target(const Config *config, const char *target, const Application **application,
                          Error **error);
