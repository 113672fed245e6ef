#include "request/queue_list.h"

#include "base/secret.h"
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
    g_autofree char *problem = secret_hide(status->problem);
    g_autofree char *shown_facts = secret_hide(status->facts);
    json_t *facts = shown_facts ? json_loads(shown_facts, 0, NULL) : NULL;
    json_array_append_new(
        queues,
        json_pack("{ss si ss? ss sI sI so sI sI so ss? ss? so?}", "application", application->name, "lane",
                  lane, "owner", owner, "state",
                  (owner && checkpoint->lanes > 0) || stopped ? lane_state_name(status->state) : "unowned",
                  "postings", (json_int_t)status->postings, "bytes", (json_int_t)status->bytes, "oldest",
                  instant_json(status->postings > 0 ? status->oldest_us : INSTANT_NEVER), "unstaged",
                  (json_int_t)unstaged, "held", (json_int_t)status->held, "next_run", instant_json(next_us),
                  "problem", problem, "code", status->code, "facts", facts));
    return true;
}

bool queue_list_add(json_t *queues, const Bridge *bridge, const Application *application,
                    const GPtrArray *checkpoints, Error **error)
{
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        if (!list_lane(bridge, queues, application, checkpoints, (int32_t)lane, error))
            return false;
    }
    return true;
}
