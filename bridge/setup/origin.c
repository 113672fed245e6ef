#include "setup/origin.h"

#include "setup/generation.h"

static bool refuse_without_history(const Application *application, const char *datasource, Error **error)
{
    error_raise(error, ERROR_REFUSED, "state_without_history",
                "the state of {datasource} cannot be worked out: LUWs that no setup covers are trimmed away, "
                "lost, or of an incompatible structure",
                fact_text("datasource", datasource));
    return error_hint(error, "load a new setup from the source: `deltaq setup begin %s`", application->name);
}

bool origin_find(const Ledger *catalog, const Application *application, const DeltaQueue *queue,
                 const Pointer *to, Origin *origin, Error **error)
{
    const char *name = queue->datasource->name;
    g_autoptr(Setup) setup = setup_get(catalog, application, error);
    g_autoptr(Pointer) barrier = setup ? structures_barrier(catalog, application, name, error) : NULL;
    if (barrier == NULL)
        return false;
    const Pointer *cut = pointers_find(setup->current.cut, name);
    origin->base = cut ? part_copy(parts_find(setup->current.parts, name)) : NULL;
    origin->from = cut ? pointer_copy(cut) : pointer_new(name, queue->cut->topic_id);
    origin->from->epoch = queue->cut->epoch; /* a barrier takes the datasource out of the setup */
    origin->at_us = setup->current.at_us;
    PointerFault fault;
    int32_t lane;
    if (!delta_queue_check_order(queue, origin->from, "working out a state", error) ||
        !delta_queue_judge(queue, origin->from, &fault, &lane, error))
        return false;
    if (fault != POINTER_SOUND || (cut == NULL && barrier->edges->len > 0) ||
        pointer_luws_between(origin->from, barrier) > 0)
        return refuse_without_history(application, name, error);
    if (origin->base != NULL && !part_check(queue->bridge, origin->base, error))
        return false;
    if (pointer_luws_between(to, origin->from) == 0)
        return true;
    error_raise(error, ERROR_REFUSED, "setup_newer",
                "the setup of {datasource} is newer than what the destination has got",
                fact_text("datasource", name));
    return error_hint(error, "request and book a delta first");
}

void origin_clear(Origin *origin)
{
    g_clear_pointer(&origin->base, part_free);
    g_clear_pointer(&origin->from, pointer_free);
}
