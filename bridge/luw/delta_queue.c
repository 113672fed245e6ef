#include "luw/delta_queue.h"

#include "journal/topic_plan.h"

enum {
    FIRST_WINDOW_OFFSETS = 2,
    WINDOW_GROWTH = 4,
};

static bool add_lane(DeltaQueue *queue, int32_t lane, const OutputMark *mark, Error **error)
{
    OffsetRange log;
    if (!kafka_offsets(queue->bridge->kafka, queue->topic, lane, &log, error))
        return false;
    queue->log_starts[lane] = log.start;
    pointer_set_edge(queue->unordered, lane, (Edge){.luw = mark ? mark->unordered : 0});
    pointer_set_edge(queue->cut, lane, mark ? (Edge){mark->luw, mark->tid, mark->end} : EDGE_AT_START);
    if (mark != NULL && mark->end > 0 &&
        (mark->end > log.end || topic_ids_differ(mark->topic_id, queue->cut->topic_id))) {
        error_set(error, ERROR_INCONSISTENT, "%s was made again or cut short: partition %d lacks LUWs",
                  queue->topic, lane);
        return error_hint(error, "`deltaq diagnose %s` says what to do", queue->datasource->name);
    }
    return true;
}

DeltaQueue *delta_queue_at(const Bridge *bridge, const Datasource *datasource, const GPtrArray *checkpoints,
                           Error **error)
{
    g_autoptr(DeltaQueue) queue = g_new(DeltaQueue, 1);
    *queue = (DeltaQueue){bridge,
                          datasource,
                          topic_delta(bridge->config, datasource->name),
                          (int32_t)checkpoints->len,
                          g_new0(int64_t, checkpoints->len),
                          .unordered = pointer_new(datasource->name, "")};
    TopicInfo info;
    if (!topic_require_own(bridge->kafka, queue->topic, &info, error))
        return NULL;
    queue->cut = pointer_new(datasource->name, info.id);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        if (!add_lane(queue, lane, checkpoint_output(checkpoints->pdata[lane], datasource->name), error))
            return NULL;
    }
    return g_steal_pointer(&queue);
}

DeltaQueue *delta_queue_open(const Bridge *bridge, const char *name, Error **error)
{
    const Application *application;
    const Datasource *datasource = config_datasource(bridge->config, name, &application, error);
    g_autoptr(GPtrArray) checkpoints = datasource ? checkpoint_read_all(bridge, application, error) : NULL;
    return checkpoints ? delta_queue_at(bridge, datasource, checkpoints, error) : NULL;
}

GPtrArray *delta_queues_open(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func((GDestroyNotify)delta_queue_free);
    for (guint i = 0; checkpoints != NULL && i < application->datasources->len; i++) {
        DeltaQueue *queue = delta_queue_at(bridge, application->datasources->pdata[i], checkpoints, error);
        if (queue == NULL)
            return NULL;
        g_ptr_array_add(queues, queue);
    }
    return checkpoints ? g_steal_pointer(&queues) : NULL;
}

void delta_queue_free(DeltaQueue *queue)
{
    if (queue == NULL)
        return;
    g_free(queue->topic);
    g_free(queue->log_starts);
    pointer_free(queue->cut);
    pointer_free(queue->unordered);
    g_free(queue);
}

typedef enum {
    SEEK_FIRST_START,
    SEEK_FIRST_END,
    SEEK_LAST_END,
} Seek;

/* Leaves `edge` alone if the range has no such edge. An LUW's packages are adjacent, so its last tells its
 * TID. */
static bool seek_edge(const DeltaQueue *queue, int32_t lane, OffsetRange range, Seek seek, Edge *edge,
                      Error **error)
{
    Scan scan = scan_of(queue->bridge->reader, queue->topic, lane, range);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        Package package;
        if (fetched == NULL)
            return true;
        if (!package_parse(fetched, &package, NULL))
            continue;
        if (seek == SEEK_FIRST_START && package.number == 1)
            *edge = (Edge){package.luw - 1, -1, range.start};
        else if (package_is_last(&package))
            *edge = (Edge){package.luw, package.offset - package.number + 1, package.offset + 1};
        else
            continue;
        if (seek != SEEK_LAST_END)
            return true;
    }
    return false;
}

bool delta_queue_edge(const DeltaQueue *queue, int32_t lane, int64_t offset, Edge *edge, Error **error)
{
    Edge cut = pointer_edge(queue->cut, lane);
    int64_t start = queue->log_starts[lane];
    *edge = offset >= cut.end ? cut : (Edge){.luw = -1};
    for (int64_t width = FIRST_WINDOW_OFFSETS; edge->luw < 0 && offset > start; width *= WINDOW_GROWTH) {
        OffsetRange window = {MAX(start, offset - width), offset};
        if (!seek_edge(queue, lane, window, SEEK_LAST_END, edge, error))
            return false;
        offset = window.start;
    }
    if (edge->luw >= 0)
        return true;
    *edge = cut;
    return seek_edge(queue, lane, (OffsetRange){start, cut.end}, SEEK_FIRST_START, edge, error);
}

Pointer *delta_queue_at_time(const DeltaQueue *queue, int64_t instant_us, Error **error)
{
    g_autoptr(Pointer) pointer = pointer_copy(queue->cut);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        int64_t offset = 0;
        Edge edge;
        if ((instant_us > 0 &&
             !kafka_offset_at(queue->bridge->kafka, queue->topic, lane, instant_us, &offset, error)) ||
            !delta_queue_edge(queue, lane, offset, &edge, error))
            return NULL;
        pointer_set_edge(pointer, lane, edge);
    }
    return g_steal_pointer(&pointer);
}

Pointer *delta_queue_earliest(const DeltaQueue *queue, Error **error)
{
    return delta_queue_at_time(queue, 0, error);
}

static bool fail_unknown(const DeltaQueue *queue, Tid tid, const char *why, Error **error)
{
    const char *name = queue->datasource->name;
    error_set(error, ERROR_USAGE, "%s has no LUW with the TID " TID_FORMAT "%s", name, TID_ARGS(tid), why);
    return error_hint(error, "`deltaq show %s` lists its LUWs", name);
}

bool delta_queue_find(const DeltaQueue *queue, Tid tid, Edge *before, Edge *after, Error **error)
{
    int64_t end = pointer_edge(queue->cut, tid.lane).end;
    if (tid.offset >= end)
        return fail_unknown(queue, tid, "", error);
    if (tid.offset < queue->log_starts[tid.lane])
        return fail_unknown(queue, tid, ": that offset is trimmed away", error);
    *after = EDGE_AT_START;
    if (!seek_edge(queue, tid.lane, (OffsetRange){tid.offset, end}, SEEK_FIRST_END, after, error))
        return false;
    if (after->tid != tid.offset)
        return fail_unknown(queue, tid, "", error);
    return delta_queue_edge(queue, tid.lane, tid.offset, before, error);
}

static bool judge_edge(const DeltaQueue *queue, int32_t lane, Edge edge, PointerFault *fault, Error **error)
{
    Edge cut = pointer_edge(queue->cut, lane);
    Edge found = cut;
    if (edge.luw > cut.luw || edge.end > cut.end) {
        *fault = POINTER_BEYOND;
        return true;
    }
    if (lane < queue->lanes && !delta_queue_edge(queue, lane, edge.end, &found, error))
        return false;
    if (found.luw != edge.luw || (found.tid >= 0 && found.end < edge.end))
        *fault =
            edge.end < queue->log_starts[lane] || found.end > edge.end ? POINTER_TRIMMED : POINTER_OFF_EDGE;
    return true;
}

bool delta_queue_judge(const DeltaQueue *queue, const Pointer *pointer, PointerFault *fault, int32_t *lane,
                       Error **error)
{
    *fault = topic_ids_differ(pointer->topic_id, queue->cut->topic_id) ? POINTER_FOREIGN : POINTER_SOUND;
    *lane = 0;
    for (int32_t next = 0; *fault == POINTER_SOUND && next < MAX(queue->lanes, (int32_t)pointer->edges->len);
         next++) {
        *lane = next;
        if (!judge_edge(queue, next, pointer_edge(pointer, next), fault, error))
            return false;
    }
    return true;
}

bool delta_queue_check(const DeltaQueue *queue, const Pointer *pointer, Error **error)
{
    static const char *const faults[] = {
        [POINTER_FOREIGN] = "is foreign: it belongs to another topic of the same name",
        [POINTER_BEYOND] = "is foreign: it lies beyond the last LUW",
        [POINTER_TRIMMED] = "is trimmed away: LUWs after it are gone",
        [POINTER_OFF_EDGE] = "is not on the edge of an LUW",
    };
    PointerFault fault;
    int32_t lane;
    if (!delta_queue_judge(queue, pointer, &fault, &lane, error))
        return false;
    if (fault == POINTER_SOUND)
        return true;
    const char *name = queue->datasource->name;
    error_set(error, ERROR_REFUSED, "the pointer for lane %d of %s %s", lane, name, faults[fault]);
    return error_hint(error,
                      "unless there is another pointer to go on from, only a new init can mend that; "
                      "see `deltaq diagnose %s`",
                      name);
}

bool delta_queue_check_order(const DeltaQueue *queue, const Pointer *from, const char *what, Error **error)
{
    const Application *application;
    config_datasource(queue->bridge->config, queue->datasource->name, &application, NULL);
    bool unserialized = application->update_mode == UPDATE_UNSERIALIZED;
    if (!unserialized && pointer_luws_between(from, queue->unordered) == 0)
        return true;
    error_set(error, ERROR_REFUSED,
              "%s needs each document in order, but %s %s `unserialized`: an older state could come last",
              what, application->name, unserialized ? "is" : "published some of these LUWs as");
    return error_hint(error, "sums need no order: use deltas --as images or net; or choose another "
                             "update_mode and load a new setup");
}

LuwReader *delta_queue_read(const DeltaQueue *queue, int32_t lane, Edge from, Edge to)
{
    OffsetRange range = {MAX(from.end, queue->log_starts[lane]), to.end};
    return luw_reader_new(scan_of(queue->bridge->reader, queue->topic, lane, range), from.luw, to.luw);
}
