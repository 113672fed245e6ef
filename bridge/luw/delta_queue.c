#include "luw/delta_queue.h"

#include "journal/structures.h"
#include "journal/topic_plan.h"

enum {
    FIRST_WINDOW_OFFSETS = 2,
    WINDOW_GROWTH = 4,
};

static const Application *application_of(const DeltaQueue *queue)
{
    const Application *application;
    config_datasource(queue->bridge->config, queue->datasource->name, &application, NULL);
    return application;
}

static bool has_published(const DeltaQueue *queue, int32_t lane, bool *published, Error **error)
{
    OffsetRange stable;
    if (!kafka_reader_stable_offsets(queue->bridge->reader, queue->topic, lane, &stable, error))
        return false;
    *published = stable.start > 0;
    Scan scan = scan_of(queue->bridge->reader, queue->topic, lane, stable);
    while (!*published) {
        const Fetched *fetched;
        if (!scan_next(&scan, &fetched, error))
            return false;
        if (fetched == NULL)
            break;
        *published = !package_is_foreign(fetched);
    }
    return true;
}

/* For a lane whose checkpoint did not name the topic. Its first commit may have come since, and that reaches
 * the delta topic and the journal a moment apart; but reading up to the high watermark waits for it. */
static bool check_journal_knows(const DeltaQueue *queue, int32_t lane, Error **error)
{
    bool published;
    if (!has_published(queue, lane, &published, error))
        return false;
    if (!published)
        return true;
    const Bridge *bridge = queue->bridge;
    g_autofree char *state = topic_state(bridge->config, application_of(queue));
    OffsetRange journal;
    if (!kafka_offsets(bridge->kafka, state, lane, &journal, error))
        return false;
    g_autoptr(Checkpoint) checkpoint =
        checkpoint_watch(bridge->reader, (Journal){state, lane}, journal, error);
    if (checkpoint == NULL)
        return false;
    if (checkpoint_output(checkpoint, queue->datasource->name) != NULL)
        return true;
    error_raise(error, ERROR_INCONSISTENT, "journal_lost",
                "{topic} has had LUWs in partition {lane}, but the journal {journal} knows of none",
                fact_text("topic", queue->topic), fact_number("lane", lane), fact_text("journal", state));
    return error_hint(
        error, "restore that topic; or start afresh under another `name`, with a new setup and new inits");
}

static bool add_lane(DeltaQueue *queue, int32_t lane, const OutputMark *mark, const char *seen_id,
                     Error **error)
{
    OffsetRange log;
    if (!kafka_offsets(queue->bridge->kafka, queue->topic, lane, &log, error))
        return false;
    queue->log_starts[lane] = log.start;
    pointer_set_edge(queue->unordered, lane, (Edge){.luw = mark ? mark->unordered : 0});
    pointer_set_edge(queue->cut, lane, mark ? (Edge){mark->luw, mark->tid, mark->end} : EDGE_AT_START);
    if (mark == NULL)
        return log.end == 0 || check_journal_knows(queue, lane, error);
    if (mark->end > 0 && (mark->end > log.end || topic_ids_differ(mark->topic_id, seen_id))) {
        error_raise(error, ERROR_INCONSISTENT, "delta_topic_lost",
                    "{topic} was made again or cut short: partition {lane} lacks LUWs",
                    fact_text("topic", queue->topic), fact_number("lane", lane));
        return error_hint(
            error, "`deltaq lanes accept %s`, then a new setup and new inits; `deltaq diagnose %s` says more",
            application_of(queue)->name, queue->datasource->name);
    }
    return true;
}

/* Lanes that have accepted a loss without ids each made one up. Any of them will do: LUW numbers go on over a
 * loss, so they give an earlier pointer away where the id does not. */
const char *delta_queue_topic_id(const GPtrArray *checkpoints, const char *datasource, const char *seen)
{
    if (seen[0] != '\0')
        return seen;
    const char *id = "";
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        const OutputMark *mark = checkpoint_output(checkpoints->pdata[lane], datasource);
        if (mark != NULL && mark->luw > 0 && strcmp(mark->topic_id, id) > 0)
            id = mark->topic_id;
    }
    return id;
}

DeltaQueue *delta_queue_at(const Bridge *bridge, const Datasource *datasource, const GPtrArray *checkpoints,
                           Error **error)
{
    g_autoptr(DeltaQueue) queue = g_new(DeltaQueue, 1);
    *queue = (DeltaQueue){
        .bridge = bridge,
        .datasource = datasource,
        .topic = topic_delta(bridge->config, datasource->name),
        .lanes = (int32_t)checkpoints->len,
        .log_starts = g_new0(int64_t, checkpoints->len),
        .unordered = pointer_new(datasource->name, ""),
    };
    TopicInfo info;
    if (!topic_require_own(bridge->kafka, queue->topic, &info, error))
        return NULL;
    queue->cut = pointer_new(datasource->name, delta_queue_topic_id(checkpoints, datasource->name, info.id));
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        if (!add_lane(queue, lane, checkpoint_output(checkpoints->pdata[lane], datasource->name), info.id,
                      error))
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

GPtrArray *delta_queues_open(const Bridge *bridge, const Ledger *catalog, const Application *application,
                             Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func((GDestroyNotify)delta_queue_free);
    for (guint i = 0; checkpoints != NULL && i < application->datasources->len; i++) {
        DeltaQueue *queue = delta_queue_at(bridge, application->datasources->pdata[i], checkpoints, error);
        if (queue == NULL)
            return NULL;
        g_ptr_array_add(queues, queue);
        if (!delta_queue_read_barrier(queue, catalog, error))
            return NULL;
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
    pointer_free(queue->barrier);
    g_free(queue);
}

void delta_queue_set_barrier(DeltaQueue *queue, const Pointer *barrier)
{
    pointer_assign(&queue->barrier, barrier);
    queue->cut->epoch = barrier->epoch;
}

bool delta_queue_read_barrier(DeltaQueue *queue, const Ledger *catalog, Error **error)
{
    g_autoptr(Pointer) barrier =
        structures_barrier(catalog, application_of(queue), queue->datasource->name, error);
    if (barrier == NULL)
        return false;
    delta_queue_set_barrier(queue, barrier);
    return true;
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

bool delta_queue_time_before(const DeltaQueue *queue, int32_t lane, Edge edge, int64_t *instant_us,
                             Error **error)
{
    Scan scan = scan_of(queue->bridge->reader, queue->topic, lane, (OffsetRange){edge.end - 1, edge.end});
    const Fetched *fetched;
    Package package;
    if (!scan_next(&scan, &fetched, error))
        return false;
    if (fetched == NULL)
        return error_raise(error, ERROR_FAILED, "package_missing", "{topic} has no package before that edge",
                           fact_text("topic", queue->topic));
    if (!package_parse(fetched, &package, error))
        return false;
    *instant_us = package.published_at_us;
    return true;
}

static bool fail_unknown(const DeltaQueue *queue, Tid tid, const char *why, Error **error)
{
    const char *name = queue->datasource->name;
    error_raise(error, ERROR_USAGE, "unknown_luw",
                "{datasource} has no LUW with the TID {lane}:{offset}{detail}", fact_text("datasource", name),
                fact_number("lane", tid.lane), fact_number("offset", tid.offset), fact_text("detail", why));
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
    if (found.luw != edge.luw || (MAX(found.tid, edge.tid) >= 0 && found.end < edge.end))
        *fault =
            edge.end < queue->log_starts[lane] || found.end > edge.end ? POINTER_TRIMMED : POINTER_OFF_EDGE;
    return true;
}

/* LUWs from before a barrier may have other keys or key figures, which no conversion can see. */
static bool lies_before_barrier(const DeltaQueue *queue, const Pointer *pointer)
{
    const Pointer *barrier = queue->barrier;
    return barrier != NULL && (pointer->epoch < barrier->epoch || pointer_luws_between(pointer, barrier) > 0);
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
    if (*fault == POINTER_SOUND && lies_before_barrier(queue, pointer))
        *fault = POINTER_BEFORE_BARRIER;
    return true;
}

bool delta_queue_check(const DeltaQueue *queue, const Pointer *pointer, Error **error)
{
    static const struct {
        const char *code;
        const char *what;
    } faults[] = {
        [POINTER_FOREIGN] = {"pointer_foreign", "is foreign: it belongs to another topic of the same name"},
        [POINTER_BEYOND] = {"pointer_beyond_queue", "is foreign: it lies beyond the last LUW"},
        [POINTER_TRIMMED] = {"pointer_trimmed", "is trimmed away: LUWs after it are gone"},
        [POINTER_OFF_EDGE] = {"pointer_off_edge", "is not on the edge of an LUW"},
    };
    PointerFault fault;
    int32_t lane;
    if (!delta_queue_judge(queue, pointer, &fault, &lane, error))
        return false;
    if (fault == POINTER_SOUND)
        return true;
    const char *name = queue->datasource->name;
    if (fault == POINTER_BEFORE_BARRIER) {
        error_raise(error, ERROR_REFUSED, "pointer_before_barrier",
                    "that would go on with {datasource} from before its incompatible change of structure",
                    fact_text("datasource", name));
        return error_hint(
            error, "choose a later point; or start the destination afresh, with a new setup and --mode init");
    }
    error_raise(error, ERROR_REFUSED, faults[fault].code,
                "the pointer for lane {lane} of {datasource} {fault}", fact_number("lane", lane),
                fact_text("datasource", name), fact_text("fault", faults[fault].what));
    return error_hint(error,
                      "unless there is another pointer to go on from, only a new init can mend that; "
                      "see `deltaq diagnose %s`",
                      name);
}

bool delta_queue_check_order(const DeltaQueue *queue, const Pointer *from, const char *what, Error **error)
{
    const Application *application = application_of(queue);
    bool unserialized = application->update_mode == UPDATE_UNSERIALIZED;
    if (!unserialized && pointer_luws_between(from, queue->unordered) == 0)
        return true;
    error_raise(error, ERROR_REFUSED, "luws_unordered",
                "{what} needs each document in order, but {application} {how} `unserialized`: an older state "
                "could come last",
                fact_text("what", what), fact_text("application", application->name),
                fact_text("how", unserialized ? "is" : "published some of these LUWs as"));
    return error_hint(error, "sums need no order: use deltas --as images or net; or choose another "
                             "update_mode and load a new setup");
}

LuwReader *delta_queue_read(const DeltaQueue *queue, int32_t lane, Edge from, Edge to)
{
    OffsetRange range = {MAX(from.end, queue->log_starts[lane]), to.end};
    return luw_reader_new(scan_of(queue->bridge->reader, queue->topic, lane, range), from.luw, to.luw);
}
