#include "luw/floor.h"

extern const char floor_avsc[];

static void floor_wire(Wire *wire, void *record)
{
    pointer_wire(wire, record);
}

RecordType floor_type = {.name = "floor", .schemas = {[RECORD_FORMAT_1] = floor_avsc}, .wire = floor_wire};

static char *key_of(const Pointer *pointer)
{
    return g_strconcat("floor/", pointer->datasource, NULL);
}

Pointer *floor_get(const Ledger *requests, const DeltaQueue *queue, Error **error)
{
    g_autofree char *key = key_of(queue->cut);
    g_autoptr(Pointer) floor = NULL;
    Slice bytes = ledger_get(requests, key);
    if (bytes.data != NULL && !record_decode(&floor_type, bytes, &floor, error))
        return NULL;
    if (floor == NULL || topic_ids_differ(floor->topic_id, queue->cut->topic_id))
        return pointer_new(queue->cut->datasource, queue->cut->topic_id);
    return g_steal_pointer(&floor);
}

Pointer *floor_earliest(const Ledger *requests, const DeltaQueue *queue, Error **error)
{
    g_autoptr(Pointer) floor = floor_get(requests, queue, error);
    Pointer *earliest = floor ? delta_queue_earliest(queue, error) : NULL;
    if (earliest != NULL)
        pointer_raise(earliest, floor);
    return earliest;
}

bool floor_put(Ledger *requests, const Pointer *floor, Error **error)
{
    g_autofree char *key = key_of(floor);
    return ledger_put(requests, key, &floor_type, &floor, error);
}

bool floor_admits(const Ledger *requests, const DeltaQueue *queue, const Pointer *pointer, Error **error)
{
    g_autoptr(Pointer) floor = floor_get(requests, queue, error);
    if (floor == NULL)
        return false;
    if (pointer_luws_between(pointer, floor) == 0)
        return true;
    error_raise(error, ERROR_REFUSED, "pointer_below_floor",
                "LUWs of {datasource} after that point are trimmed away, or are about to be",
                fact_text("datasource", pointer->datasource));
    return error_hint(error, "choose a later point; only a new init can bring back what is trimmed");
}

bool floor_check(Ledger *requests, const DeltaQueue *queue, const Pointer *pointer, Error **error)
{
    return ledger_refresh(requests, error) && floor_admits(requests, queue, pointer, error);
}
