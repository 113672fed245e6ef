#include "request/standing.h"

#include "kafka/group.h"

/* An offset just before the log's start may have missed only a marker, but nothing is left to tell. */
static bool edge_of_offset(const DeltaQueue *queue, Position position, Edge *edge, Error **error)
{
    if (position.offset < 0 || position.offset >= queue->log_starts[position.partition])
        return delta_queue_edge(queue, position.partition, position.offset, edge, error);
    *edge = (Edge){0, -1, position.offset};
    return true;
}

bool standing_refresh(const Destination *destination, Subscription *subscription, const DeltaQueue *queue,
                      Error **error)
{
    if (destination->group == NULL)
        return true;
    g_autofree Position *positions = g_new(Position, queue->lanes);
    for (int32_t lane = 0; lane < queue->lanes; lane++)
        positions[lane] = (Position){queue->topic, lane, -1};
    if (!kafka_group_offsets(queue->bridge->kafka, destination->group, positions, (size_t)queue->lanes,
                             error))
        return false;
    pointer_assign(&subscription->gottid, queue->cut);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        Edge edge;
        if (!edge_of_offset(queue, positions[lane], &edge, error))
            return false;
        pointer_set_edge(subscription->gottid, lane, edge);
    }
    pointer_assign(&subscription->gettid, subscription->gottid);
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
