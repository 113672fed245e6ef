#include "luw/delta_queue.h"

#include "journal/topic_plan.h"

DeltaQueue *delta_queue_at(Kafka *kafka, const Config *config, const char *datasource,
                           const GPtrArray *checkpoints, Error **error)
{
    g_autoptr(DeltaQueue) queue = g_new(DeltaQueue, 1);
    *queue = (DeltaQueue){g_strdup(datasource), topic_delta(config, datasource), (int32_t)checkpoints->len,
                          g_new0(QueueLane, checkpoints->len)};
    TopicInfo info;
    if (!topic_require_own(kafka, queue->topic, &info, error))
        return NULL;
    for (int32_t number = 0; number < queue->lane_count; number++) {
        const OutputMark *mark = checkpoint_output(checkpoints->pdata[number], datasource);
        OffsetRange log;
        if (!kafka_offsets(kafka, queue->topic, number, &log, error))
            return NULL;
        queue->lanes[number] =
            mark ? (QueueLane){{log.start, mark->end}, mark->luw, mark->tid} : (QueueLane){.last_tid = -1};
        if (queue->lanes[number].range.end > log.end) {
            error_set(error, ERROR_INCONSISTENT, "%s partition %d ends before its lane's checkpoint",
                      queue->topic, number);
            error_hint(error, "the topic was made again or cut short: see `deltaq queues`");
            return NULL;
        }
    }
    return g_steal_pointer(&queue);
}

void delta_queue_free(DeltaQueue *queue)
{
    if (queue == NULL)
        return;
    g_free(queue->datasource);
    g_free(queue->topic);
    g_free(queue->lanes);
    g_free(queue);
}

static bool fail_unknown(const DeltaQueue *queue, Tid tid, const char *why, Error **error)
{
    error_set(error, ERROR_USAGE, "%s has no LUW with the TID " TID_FORMAT "%s", queue->datasource,
              TID_ARGS(tid), why);
    return error_hint(error, "`deltaq show %s` lists its LUWs", queue->datasource);
}

bool delta_queue_find(const DeltaQueue *queue, KafkaReader *reader, Tid tid, int64_t *luw, Error **error)
{
    if (tid.lane >= queue->lane_count || tid.offset >= queue->lanes[tid.lane].range.end)
        return fail_unknown(queue, tid, "", error);
    if (tid.offset < queue->lanes[tid.lane].range.start)
        return fail_unknown(queue, tid, ": that offset is trimmed away", error);
    Scan scan = scan_of(reader, queue->topic, tid.lane, (OffsetRange){tid.offset, tid.offset + 1});
    const Fetched *fetched;
    if (!scan_next(&scan, &fetched, error))
        return false;
    Package package;
    if (fetched != NULL && !package_parse(fetched, &package, error))
        return false;
    if (fetched == NULL || package.number != 1)
        return fail_unknown(queue, tid, "", error);
    *luw = package.luw;
    return true;
}

LuwReader *delta_queue_read(const DeltaQueue *queue, KafkaReader *reader, Tid from)
{
    OffsetRange range = {from.offset, queue->lanes[from.lane].range.end};
    return luw_reader_new(scan_of(reader, queue->topic, from.lane, range));
}
