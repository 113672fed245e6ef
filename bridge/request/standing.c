#include "request/standing.h"

#include "base/log.h"
#include "kafka/group.h"

/* What a group's offsets say, beside the pointer that is stored for it. */
typedef struct {
    Pointer *pointer;
    bool broken;
} Sighting;

static void sighting_clear(Sighting *sighting)
{
    pointer_free(sighting->pointer);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sighting, sighting_clear)

/* An offset just before the log's start may have missed only a marker, but nothing is left to tell. */
static bool sight_lane(const DeltaQueue *queue, Position position, Edge kept, Sighting *sighting,
                       Error **error)
{
    Edge edge = kept;
    if (position.offset < 0) {
        sighting->broken |= kept.end > 0;
    } else if (position.offset < queue->log_starts[position.partition]) {
        edge = (Edge){.tid = -1, .end = position.offset};
        sighting->broken = true;
    } else if (!delta_queue_edge(queue, position.partition, position.offset, &edge, error)) {
        return false;
    }
    pointer_set_edge(sighting->pointer, position.partition, edge);
    return true;
}

static bool read_offsets(const char *group, const Pointer *kept, const DeltaQueue *queue, Sighting *sighting,
                         Error **error)
{
    g_autofree Position *positions = g_new(Position, queue->lanes);
    for (int32_t lane = 0; lane < queue->lanes; lane++)
        positions[lane] = (Position){queue->topic, lane, -1};
    if (!kafka_group_offsets(queue->bridge->kafka, group, positions, (size_t)queue->lanes, error))
        return false;
    sighting->pointer = pointer_copy(queue->cut);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        if (!sight_lane(queue, positions[lane], pointer_edge(kept, lane), sighting, error))
            return false;
    }
    return true;
}

/* Whether the topic was made again, or a barrier came, since the pointer was stored. One that is trimmed away
 * is merely old, and one after the cut was stored since the queue was opened. */
static bool is_cut_off(const Pointer *kept, const DeltaQueue *queue, bool *cut_off, Error **error)
{
    *cut_off = false;
    if (kept->edges->len == 0 || pointer_luws_between(queue->cut, kept) > 0)
        return true;
    g_autoptr(Pointer) seen = pointer_copy(queue->cut);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        if (pointer_edge(kept, lane).end > 0)
            pointer_set_edge(seen, lane, pointer_edge(kept, lane));
    }
    PointerFault fault;
    int32_t lane;
    if (!delta_queue_judge(queue, seen, &fault, &lane, error))
        return false;
    *cut_off = fault == POINTER_BEYOND || fault == POINTER_OFF_EDGE || kept->epoch < queue->cut->epoch ||
               topic_ids_differ(kept->topic_id, queue->cut->topic_id);
    return true;
}

static void stand_at(Subscription *subscription, const Pointer *pointer, RequestStatus status)
{
    pointer_assign(&subscription->gettid, pointer);
    pointer_assign(&subscription->gottid, subscription->gettid);
    subscription->status = (int32_t)status;
}

/* Leaves the subscription as it is to be stored. */
static bool follow_group(const char *group, Subscription *subscription, const DeltaQueue *queue,
                         Error **error)
{
    const Pointer *kept = subscription->gottid;
    bool cut_off;
    if (!is_cut_off(kept, queue, &cut_off, error))
        return false;
    if (cut_off) {
        subscription->status = STATUS_RED;
        return true;
    }
    g_auto(Sighting) sighting = {0};
    if (!read_offsets(group, kept, queue, &sighting, error))
        return false;
    bool is_back = !sighting.broken && pointer_same_place(kept, sighting.pointer);
    if (subscription->status != STATUS_RED || is_back)
        stand_at(subscription, sighting.pointer, sighting.broken ? STATUS_RED : STATUS_GREEN);
    return true;
}

static bool start_unseen_lanes(Subscription *subscription, const DeltaQueue *queue, Error **error)
{
    for (int32_t lane = 0; subscription->status != STATUS_RED && lane < queue->lanes; lane++) {
        Edge edge = pointer_edge(subscription->gottid, lane);
        if (edge.end > 0)
            continue;
        if (!delta_queue_edge(queue, lane, -1, &edge, error))
            return false;
        pointer_set_edge(subscription->gettid, lane, edge);
        pointer_set_edge(subscription->gottid, lane, edge);
    }
    return true;
}

bool standing_refresh(const Destination *destination, Subscription *subscription, const DeltaQueue *queue,
                      Error **error)
{
    if (destination->group == NULL)
        return true;
    return follow_group(destination->group, subscription, queue, error) &&
           start_unseen_lanes(subscription, queue, error);
}

typedef struct {
    const char *destination;
    const Subscription *seen;
    int32_t status_before;
} Keeping;

/* A rewind, or another's finding, that came between knows better. */
static bool store_sighting(Ledger *requests, void *context, Error **error)
{
    const Keeping *keeping = context;
    const Subscription *seen = keeping->seen;
    g_autoptr(Destination) present = destination_get(requests, keeping->destination, error);
    if (present == NULL)
        return false;
    Subscription *stored = destination_subscription(present, seen->gottid->datasource);
    if (stored == NULL || !g_str_equal(stored->request, seen->request) ||
        stored->status != keeping->status_before)
        return true;
    stand_at(stored, seen->gottid, seen->status);
    return destination_put(requests, present, NULL, error);
}

static bool follow_and_store(Ledger *requests, const Destination *destination, Subscription *subscription,
                             const DeltaQueue *queue, Error **error)
{
    if (destination->group == NULL)
        return true;
    g_autoptr(Pointer) before = pointer_copy(subscription->gottid);
    Keeping keeping = {
        .destination = destination->name, .seen = subscription, .status_before = subscription->status};
    if (!follow_group(destination->group, subscription, queue, error))
        return false;
    bool changed =
        subscription->status != keeping.status_before || !pointer_same_place(before, subscription->gottid);
    if (changed && !destination_change(requests, queue->bridge->config, destination->name, store_sighting,
                                       &keeping, error))
        return false;
    return start_unseen_lanes(subscription, queue, error);
}

bool standing_keep(Ledger *requests, const Destination *destination, Subscription *subscription,
                   const DeltaQueue *queue, Error **error)
{
    g_autoptr(Error) failure = NULL;
    if (follow_and_store(requests, destination, subscription, queue, &failure))
        return true;
    if (failure->kind != ERROR_DENIED)
        return error_pass(error, &failure);
    if (!standing_refresh(destination, subscription, queue, error))
        return false;
    log_warning("the pointer of %s is not stored: %s; `deltaq topics` prints the ACLs that each role needs",
                destination->name, failure->message);
    return true;
}

bool standing_move_group(const Destination *destination, const DeltaQueue *queue, const Pointer *to,
                         Error **error)
{
    g_autofree Position *positions = g_new(Position, queue->lanes);
    for (int32_t lane = 0; lane < queue->lanes; lane++)
        positions[lane] =
            (Position){queue->topic, lane, MAX(pointer_edge(to, lane).end, queue->log_starts[lane])};
    return kafka_group_set_offsets(queue->bridge->kafka, destination->group, positions, (size_t)queue->lanes,
                                   error);
}
