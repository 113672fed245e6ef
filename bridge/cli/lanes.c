#include <stdio.h>

#include "cli/tree.h"
#include "journal/call.h"

/* Adds what the lane accepted to `accepted`. */
static bool accept_lane(const LaneCall *to, const char *seen, json_t *accepted, Error **error)
{
    g_auto(LaneCommand) command = {.kind = COMMAND_ACCEPT, .problem = g_strdup(seen)};
    g_autoptr(json_t) event = lane_call(to, &command, error);
    if (event == NULL)
        return false;
    const char *problem = event_text(event, "problem");
    if (g_strcmp0(event_text(event, "event"), "lane_resumed") != 0) {
        error_set(error, ERROR_REFUSED, "lane %d stays stopped: %s", to->lane,
                  problem ? problem : "no reason given");
        return error_hint(error, "the problem has changed, or it can only be mended: see `deltaq queues`");
    }
    if (problem != NULL)
        json_array_append_new(accepted, json_pack("{si ss}", "lane", to->lane, "problem", problem));
    return true;
}

static void print_accepted(const json_t *accepted)
{
    for (size_t i = 0; i < json_array_size(accepted); i++) {
        const json_t *lane = json_array_get(accepted, i);
        printf("Lane %d goes on. Accepted: %s.\n", (int)json_integer_value(json_object_get(lane, "lane")),
               event_text(lane, "problem"));
    }
}

static bool accept_stops(Invocation *call, Error **error)
{
    LaneCall to = {.config = invocation_config(call), .timeout_us = invocation_duration_us(call, "timeout")};
    to.application = config_application(to.config, invocation_argument(call, "APPLICATION"), error);
    const Bridge *bridge = to.application ? invocation_bridge(call, error) : NULL;
    g_autoptr(GPtrArray) checkpoints = bridge ? checkpoint_read_all(bridge, to.application, error) : NULL;
    if (checkpoints == NULL)
        return false;
    to.kafka = bridge->kafka;
    g_autoptr(json_t) accepted = json_array();
    for (to.lane = 0; to.lane < (int32_t)checkpoints->len; to.lane++) {
        const Checkpoint *checkpoint = checkpoints->pdata[to.lane];
        if (checkpoint->status.state == LANE_STOPPED &&
            !accept_lane(&to, checkpoint->status.problem, accepted, error))
            return false;
    }
    if (json_array_size(accepted) == 0)
        return error_set(error, ERROR_REFUSED, "no lane of %s is stopped, so there is nothing to accept",
                         to.application->name);
    if (invocation_json(call))
        invocation_print_json(
            call, json_pack("{ss sO}", "application", to.application->name, "accepted", accepted));
    else
        print_accepted(accepted);
    return true;
}

static const Command accept_command = {
    .name = "accept",
    .summary = "let stopped lanes go on, whatever was lost",
    .details =
        "A lane stops when postings are gone from both the topic and the store, when a topic was made "
        "again, or when new partitions move keys between lanes. Read the problem in `deltaq queues` first. "
        "The lane publishes what it still has staged, and then goes on from what the topic has.",
    .arguments = {{"APPLICATION", "the application whose lanes are stopped"}},
    .options = {{"timeout", OPTION_DURATION, "DURATION", "10m", "how long to wait for each lane"}},
    .example = "deltaq lanes accept sales",
    .run = accept_stops,
};

const Command lanes_command = {
    .name = "lanes",
    .summary = "act on an application's lanes",
    .subcommands = {&accept_command},
};
