#include "luw/floor_time.h"

extern const char floor_time_avsc[];

static void lane_time_wire(Wire *wire, void *record)
{
    LaneTime *time = record;
    wire_long(wire, &time->luw);
    wire_long(wire, &time->before_us);
}

static const WireItem lane_time_item = {sizeof(LaneTime), lane_time_wire, g_free};

static void floor_time_wire(Wire *wire, void *record)
{
    wire_list(wire, record, &lane_time_item);
}

RecordType floor_time_type = {
    .name = "floor_time", .schemas = {[RECORD_FORMAT_2] = floor_time_avsc}, .wire = floor_time_wire};

static char *key_of(const DeltaQueue *queue)
{
    return g_strconcat("floor_time/", queue->datasource->name, NULL);
}

/* With one for each lane. */
static GPtrArray *get_times(const Ledger *requests, const DeltaQueue *queue, Error **error)
{
    g_autofree char *key = key_of(queue);
    g_autoptr(GPtrArray) times = wire_list_new(&lane_time_item);
    Slice bytes = ledger_get(requests, key);
    if (bytes.data != NULL && !record_decode(&floor_time_type, bytes, &times, error))
        return NULL;
    while (times->len < (guint)queue->lanes)
        g_ptr_array_add(times, g_new0(LaneTime, 1));
    return g_steal_pointer(&times);
}

/* Just after the last LUW before the edge. `otherwise` holds too, and is taken if another trim has deleted
 * that LUW, or if the clock stepped back and an earlier one is younger. */
static int64_t closest_bound(const DeltaQueue *queue, int32_t lane, Edge edge, int64_t otherwise_us)
{
    int64_t last_us, first_younger;
    if (!delta_queue_time_before(queue, lane, edge, &last_us, NULL))
        return otherwise_us;
    int64_t bound_us = last_us + MILLISECOND_US;
    if (!kafka_offset_at(queue->bridge->kafka, queue->topic, lane, bound_us, &first_younger, NULL))
        return otherwise_us;
    return first_younger >= edge.end ? bound_us : otherwise_us;
}

bool floor_time_raise(Ledger *requests, const DeltaQueue *queue, const Pointer *floor, int64_t before_us,
                      Error **error)
{
    if (queue->bridge->config->record_format < RECORD_FORMAT_2)
        return true;
    g_autoptr(GPtrArray) times = get_times(requests, queue, error);
    if (times == NULL)
        return false;
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        LaneTime *time = times->pdata[lane];
        Edge edge = pointer_edge(floor, lane);
        if (edge.luw <= time->luw || edge.end <= queue->log_starts[lane])
            continue;
        int64_t bound_us = closest_bound(queue, lane, edge, before_us);
        *time = (LaneTime){.luw = edge.luw, .before_us = MAX(time->before_us, bound_us)};
    }
    g_autofree char *key = key_of(queue);
    return ledger_put(requests, key, &floor_time_type, &times, error);
}

Pointer *floor_time_find(const Ledger *requests, const DeltaQueue *queue, int64_t instant_us, Error **error)
{
    g_autoptr(GPtrArray) times = get_times(requests, queue, error);
    g_autoptr(Pointer) found = times ? delta_queue_at_time(queue, instant_us, error) : NULL;
    g_autoptr(Pointer) earliest = found ? delta_queue_earliest(queue, error) : NULL;
    if (earliest == NULL)
        return NULL;
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        const LaneTime *time = times->pdata[lane];
        int64_t gone = pointer_edge(earliest, lane).luw;
        bool older_is_left = pointer_edge(found, lane).luw > gone;
        bool gone_are_older = gone <= time->luw && time->before_us <= instant_us;
        if (gone == 0 || older_is_left || gone_are_older)
            continue;
        const char *name = queue->datasource->name;
        error_raise(error, ERROR_REFUSED, "time_trimmed",
                    "LUWs of {datasource} from that time may be trimmed away", fact_text("datasource", name),
                    fact_number("lane", lane));
        error_hint(error,
                   "`deltaq show %s` lists those that are left: rewind to a TID; only a new init can bring "
                   "back what is trimmed",
                   name);
        return NULL;
    }
    return g_steal_pointer(&found);
}
