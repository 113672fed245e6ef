/* The checks that read no package: the topics against the checkpoints and the plan, and the recent runs. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/event.h"
#include "journal/topic_plan.h"
#include "request/diagnosis_exam.h"
#include "setup/generation.h"

bool exam_read_logs(Exam *exam, Error **error)
{
    const char *topic = exam->queue->topic;
    if (!kafka_describe_topic(exam->bridge->kafka, topic, &exam->topic, error))
        return false;
    g_array_set_size(exam->logs, (guint)exam->topic.partitions);
    for (int32_t lane = 0; lane < exam->topic.partitions; lane++) {
        if (!kafka_reader_stable_offsets(exam->bridge->reader, topic, lane, &exam_log(exam, lane)->log,
                                         error))
            return false;
    }
    return true;
}

static bool check_mark(Exam *exam, int32_t lane, const OutputMark *mark, Error **error)
{
    const char *topic = exam->queue->topic;
    OffsetRange log;
    if (!kafka_offsets(exam->bridge->kafka, topic, lane, &log, error))
        return false;
    if (topic_ids_differ(mark->topic_id, exam->topic.id))
        findings_add(&exam->findings, (Finding){.code = FINDING_TOPIC_REMADE, .lane = lane},
                     "%s is not the topic to which the lane published up to LUW %" PRId64, topic, mark->luw);
    else if (mark->end > log.end)
        findings_add(&exam->findings, (Finding){.code = FINDING_CHECKPOINT_BEYOND, .lane = lane},
                     "the checkpoint has LUW %" PRId64 " end at offset %" PRId64 ", but %s ends at %" PRId64,
                     mark->luw, mark->end, topic, log.end);
    else
        return true;
    exam_log(exam, lane)->lost = true;
    return true;
}

static bool cut_lane(Exam *exam, int32_t lane, Error **error)
{
    DeltaQueue *queue = exam->queue;
    const OutputMark *mark = checkpoint_output(exam->checkpoints->pdata[lane], queue->datasource->name);
    Edge cut = mark ? (Edge){mark->luw, mark->tid, mark->end} : EDGE_AT_START;
    LaneLog *log = exam_log(exam, lane);
    log->lost = lane >= exam->topic.partitions;
    if (!log->lost && mark != NULL && mark->end > 0 && !check_mark(exam, lane, mark, error))
        return false;
    queue->log_starts[lane] = log->log.start;
    pointer_set_edge(queue->unordered, lane, (Edge){.luw = mark ? mark->unordered : 0});
    pointer_set_edge(queue->cut, lane, log->lost ? (Edge){cut.luw, -1, log->log.end} : cut);
    return true;
}

bool exam_take_cut(Exam *exam, Error **error)
{
    DeltaQueue *queue = exam->queue;
    queue->lanes = (int32_t)exam->checkpoints->len;
    queue->log_starts = g_new0(int64_t, exam->checkpoints->len);
    queue->cut =
        pointer_new(queue->datasource->name,
                    delta_queue_topic_id(exam->checkpoints, queue->datasource->name, exam->topic.id));
    queue->unordered = pointer_new(queue->datasource->name, "");
    g_array_set_size(exam->logs, exam->checkpoints->len);
    if (exam->topic.partitions == 0)
        findings_add(&exam->findings, (Finding){.code = FINDING_TOPIC_MISSING, .lane = NO_LANE},
                     "the topic %s does not exist", queue->topic);
    else if (exam->topic.partitions != queue->lanes)
        findings_add(&exam->findings, (Finding){.code = FINDING_PARTITIONS_DIFFER, .lane = NO_LANE},
                     "%s has %d partitions, and the lanes need %d", queue->topic, exam->topic.partitions,
                     queue->lanes);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        if (!cut_lane(exam, lane, error))
            return false;
    }
    return true;
}

/* All in one call: a compacted topic that turned to deleting before it lost its retention would drop LUWs. */
static bool mend_settings(const Exam *exam, const PlannedTopic *topic, const GPtrArray *unsafe)
{
    g_autoptr(GHashTable) safe = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < unsafe->len; i++)
        g_hash_table_insert(safe, unsafe->pdata[i], g_hash_table_lookup(topic->settings, unsafe->pdata[i]));
    g_autoptr(Error) failure = NULL;
    if (kafka_alter_topic(exam->bridge->kafka, topic->name, safe, &failure))
        return true;
    log_warning("cannot repair the settings: %s", failure->message);
    return false;
}

static char *remedy_by_hand(const PlannedTopic *topic, const GPtrArray *unsafe)
{
    GString *remedy = g_string_new(NULL);
    g_string_printf(remedy, "`kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config ",
                    topic->name);
    for (guint i = 0; i < unsafe->len; i++)
        g_string_append_printf(remedy, "%s=%s%c", (const char *)unsafe->pdata[i],
                               (const char *)g_hash_table_lookup(topic->settings, unsafe->pdata[i]),
                               i + 1 < unsafe->len ? ',' : '`');
    return g_string_free(remedy, false);
}

static bool check_topic_settings(Exam *exam, const PlannedTopic *topic, Error **error)
{
    g_autoptr(GHashTable) settings = kafka_topic_settings(exam->bridge->kafka, topic->name, error);
    g_autoptr(GPtrArray) unsafe = settings ? topic_unsafe_settings(topic, settings) : NULL;
    if (unsafe == NULL || unsafe->len == 0)
        return unsafe != NULL;
    bool repaired = exam->options->repair && mend_settings(exam, topic, unsafe);
    g_autofree char *remedy = exam->options->repair && !repaired ? remedy_by_hand(topic, unsafe) : NULL;
    for (guint i = 0; i < unsafe->len; i++) {
        const char *name = unsafe->pdata[i];
        findings_add(&exam->findings, (Finding){FINDING_UNSAFE_SETTING, NO_LANE, NULL, remedy, repaired},
                     "%s has %s=%s, and needs %s", topic->name, name,
                     (const char *)g_hash_table_lookup(settings, name),
                     (const char *)g_hash_table_lookup(topic->settings, name));
    }
    return true;
}

bool exam_check_settings(Exam *exam, Error **error)
{
    const Config *config = exam->bridge->config;
    g_autofree char *state = topic_state(config, exam->application);
    g_autofree char *requests = topic_requests(config);
    g_autofree char *setup = topic_setup(config, exam->queue->datasource->name);
    const char *names[] = {state, requests, setup, exam->queue->topic, NULL};
    g_autoptr(GPtrArray) plan = topic_plan(config);
    for (guint i = 0; i < plan->len; i++) {
        const PlannedTopic *topic = plan->pdata[i];
        if (!g_strv_contains(names, topic->name))
            continue;
        TopicInfo info;
        if (!kafka_describe_topic(exam->bridge->kafka, topic->name, &info, error))
            return false;
        if (info.partitions > 0 && !check_topic_settings(exam, topic, error))
            return false;
    }
    return true;
}

/* Empty if the topic is gone: no guarantee rests on it. */
static bool recent_events(const Bridge *bridge, const char *topic, OffsetRange *range, Error **error)
{
    TopicInfo info;
    *range = (OffsetRange){0};
    if (!kafka_describe_topic(bridge->kafka, topic, &info, error))
        return false;
    return info.partitions == 0 ||
           (kafka_reader_stable_offsets(bridge->reader, topic, 0, range, error) &&
            kafka_offset_at(bridge->kafka, topic, 0, g_get_real_time() - RECENT_HOURS * HOUR_US,
                            &range->start, error));
}

static bool count_rejected(const Exam *exam, int64_t *rejected, Error **error)
{
    g_autofree char *topic = topic_events(exam->bridge->config);
    OffsetRange range;
    if (!recent_events(exam->bridge, topic, &range, error))
        return false;
    Scan scan = scan_of(exam->bridge->reader, topic, 0, range);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        if (fetched == NULL)
            return true;
        const Message *message = &fetched->message;
        if (!slice_equal(message->key, slice_of_text(exam->application->name)))
            continue;
        json_auto_t *event = json_loadb((const char *)message->value.data, message->value.size, 0, NULL);
        const char *kind = event_text(event, "event");
        if (kind != NULL && g_str_has_prefix(kind, "run_"))
            *rejected += CLAMP(json_integer_value(json_object_get(event, "rejected")), 0, INT32_MAX);
    }
    return false;
}

/* Only a setup loaded after the discard has the right sums. */
static bool check_discards(Exam *exam, int32_t lane, const Checkpoint *checkpoint, Error **error)
{
    if (checkpoint->discarded == 0 || !datasource_trusts_before_images(exam->queue->datasource))
        return true;
    g_autoptr(Setup) setup = setup_get(exam->catalog, exam->application, error);
    if (setup != NULL && checkpoint->discarded_at_us > setup->loaded_at_us)
        findings_add(&exam->findings, (Finding){.code = FINDING_POSTINGS_DISCARDED, .lane = lane},
                     "held postings were discarded, %" PRId64 " in all, and no setup was loaded since",
                     checkpoint->discarded);
    return setup != NULL;
}

static bool check_holds(Exam *exam, Error **error)
{
    for (int32_t lane = 0; lane < exam->queue->lanes; lane++) {
        const Checkpoint *checkpoint = exam->checkpoints->pdata[lane];
        if (checkpoint->status.held > 0)
            findings_add(&exam->findings, (Finding){.code = FINDING_POSTINGS_HELD, .lane = lane},
                         "postings held: %" PRId64, checkpoint->status.held);
        if (!check_discards(exam, lane, checkpoint, error))
            return false;
    }
    return true;
}

bool exam_check_runs(Exam *exam, Error **error)
{
    for (int32_t lane = 0; lane < exam->queue->lanes; lane++) {
        const LaneStatus *status = &((const Checkpoint *)exam->checkpoints->pdata[lane])->status;
        if (status->state == LANE_STOPPED)
            findings_add(&exam->findings, (Finding){.code = FINDING_LANE_STOPPED, .lane = lane},
                         "the lane is stopped: %s", status->problem ? status->problem : "no reason given");
    }
    int64_t rejected = 0;
    if (!check_holds(exam, error) || (!exam->options->quick && !count_rejected(exam, &rejected, error)))
        return false;
    g_autofree char *topic = topic_rejected(exam->bridge->config, exam->application);
    if (rejected > 0)
        findings_add(&exam->findings, (Finding){.code = FINDING_POSTINGS_REJECTED, .lane = NO_LANE},
                     "the runs of the last %d hours sent %" PRId64 " of their postings to %s", RECENT_HOURS,
                     rejected, topic);
    return true;
}
