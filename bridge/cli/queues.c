#include <stdio.h>

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/event.h"
#include "journal/topic_plan.h"
#include "kafka/group.h"

/* In offsets, so transaction markers count too. */
static bool count_unstaged(Kafka *kafka, const Checkpoint *checkpoint, int64_t *count, Error **error)
{
    *count = 0;
    for (guint i = 0; checkpoint->status.state != LANE_STOPPED && i < checkpoint->inputs->len; i++) {
        const InputMark *input = checkpoint->inputs->pdata[i];
        OffsetRange log;
        if (!kafka_offsets(kafka, input->topic, input->partition, &log, error))
            return false;
        *count += MAX(log.end - input->staged, 0);
    }
    return true;
}

static bool list_lane(const Bridge *bridge, json_t *queues, const Application *application,
                      const GPtrArray *checkpoints, int32_t lane, Error **error)
{
    const Checkpoint *checkpoint = checkpoints->pdata[lane];
    const Checkpoint *first = checkpoints->pdata[0];
    const LaneStatus *status = &checkpoint->status;
    g_autofree char *group = group_of_nodes(bridge->config);
    g_autofree char *topic = topic_commands(bridge->config, application);
    g_autofree char *owner = NULL;
    int64_t unstaged;
    if (!kafka_group_owner(bridge->kafka, group, topic, lane, &owner, error) ||
        !count_unstaged(bridge->kafka, checkpoint, &unstaged, error))
        return false;
    bool stopped = status->state == LANE_STOPPED;
    int64_t next_us = checkpoint_next_run(first, application);
    json_array_append_new(
        queues,
        json_pack("{ss si ss? ss sI sI so sI sI so ss?}", "application", application->name, "lane", lane,
                  "owner", owner, "state",
                  (owner && checkpoint->lanes > 0) || stopped ? lane_state_name(status->state) : "unowned",
                  "postings", (json_int_t)status->postings, "bytes", (json_int_t)status->bytes, "oldest",
                  instant_json(status->postings > 0 ? status->oldest_us : INSTANT_NEVER), "unstaged",
                  (json_int_t)unstaged, "held", (json_int_t)status->held, "next_run", instant_json(next_us),
                  "problem", status->problem));
    return true;
}

static bool list_application(const Bridge *bridge, json_t *queues, const Application *application,
                             Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    for (guint lane = 0; checkpoints != NULL && lane < checkpoints->len; lane++) {
        if (!list_lane(bridge, queues, application, checkpoints, (int32_t)lane, error))
            return false;
    }
    return checkpoints != NULL;
}

static void print_queues(const json_t *queues)
{
    g_autoptr(Table) table = table_new("APPLICATION", ">LANE", "OWNER", "STATE", ">POSTINGS", ">BYTES",
                                       "OLDEST", ">UNSTAGED", ">HELD", "NEXT RUN", "PROBLEM", NULL);
    for (size_t i = 0; i < json_array_size(queues); i++) {
        table_add_members(table, json_array_get(queues, i), "application", "lane", "owner", "state",
                          "postings", "bytes", "oldest", "unstaged", "held", "next_run", "problem", NULL);
    }
    table_print(table, stdout);
}

static bool queues(Invocation *call, Error **error)
{
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL)
        return false;
    g_autoptr(json_t) list = json_array();

    for (guint i = 0; i < bridge->config->applications->len; i++) {
        if (!list_application(bridge, list, bridge->config->applications->pdata[i], error))
            return false;
    }
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "queues", list));
    else
        print_queues(list);
    return true;
}

const Command queues_command = {
    .name = "queues",
    .summary = "show each lane's extraction queue",
    .details =
        "Gives each lane's owner and state, the postings and bytes that are staged, the oldest of them, how "
        "many offsets of the posting topic are not staged, and the next scheduled run. The figures come "
        "from the lanes' checkpoints, and are about a second old.",
    .example = "deltaq queues",
    .run = queues,
};
