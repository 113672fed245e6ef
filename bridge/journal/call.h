/* Calling a lane from outside: a command goes to its partition, and an event brings the answer. */
#pragma once

#include "journal/event.h"
#include "journal/lane_command.h"

typedef struct {
    Kafka *kafka;
    const Config *config;
    const Application *application;
    int32_t lane;
    int64_t timeout_us;
} LaneCall;

/* Gives the command its id. Waits through a start, a takeover or a broker's restart, and meanwhile logs what
 * it waits for. The caller owns the event. */
json_t *lane_call(const LaneCall *call, LaneCommand *command, Error **error);
/* The end of the first run with a number above `after`, reading the events from `offset`. */
json_t *lane_await_run(const LaneCall *call, int64_t offset, int64_t after, Error **error);
