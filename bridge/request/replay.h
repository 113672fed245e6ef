/* Gives retained LUWs again, and moves no pointer. */
#pragma once

#include "journal/bridge.h"
#include "luw/package.h"
#include "request/sink.h"

typedef struct {
    const char *datasource;
    Tid from;
    const Tid *to; /* in the same lane; NULL for its last LUW */
    ViewOptions view;
    SinkOptions sink;
} ReplayOptions;

typedef struct {
    int64_t luws;
    int64_t rows;
} Replayed;

bool replay(const Bridge *bridge, const ReplayOptions *options, Replayed *replayed, Error **error);
