#include "setup/coverage.h"

#include "luw/floor.h"
#include "setup/generation.h"

static const Application *application_of(const DeltaQueue *queue)
{
    const Application *application;
    config_datasource(queue->bridge->config, queue->datasource->name, &application, NULL);
    return application;
}

/* Trimming never passes a setup's cut. One that lies after the queue's was made since the queue was opened.
 */
static bool lost_after_setup(const DeltaQueue *queue, const Pointer *cut, bool *lost, Error **error)
{
    PointerFault fault = POINTER_SOUND;
    int32_t lane;
    if (pointer_luws_between(queue->cut, cut) == 0 && !delta_queue_judge(queue, cut, &fault, &lane, error))
        return false;
    *lost = fault != POINTER_SOUND && fault != POINTER_BEFORE_BARRIER;
    return true;
}

/* Trimming raises the floor before it deletes, so the floor is read last. */
static bool lost_after_floor(Ledger *requests, const DeltaQueue *queue, bool *lost, Error **error)
{
    g_autoptr(Pointer) earliest = delta_queue_earliest(queue, error);
    if (earliest == NULL || !ledger_refresh(requests, error))
        return false;
    g_autoptr(Pointer) floor = floor_get(requests, queue, error);
    if (floor == NULL)
        return false;
    *lost = pointer_luws_between(floor, earliest) > 0;
    return true;
}

bool coverage_check_luws(Ledger *requests, Ledger *catalog, const DeltaQueue *queue, Error **error)
{
    const Application *application = application_of(queue);
    g_autoptr(Setup) setup = setup_get_fresh(catalog, application, error);
    if (setup == NULL)
        return false;
    const Pointer *cut = pointers_find(setup->current.cut, queue->datasource->name);
    bool lost;
    bool judged =
        cut ? lost_after_setup(queue, cut, &lost, error) : lost_after_floor(requests, queue, &lost, error);
    if (!judged)
        return false;
    if (!lost)
        return true;
    error_raise(error, ERROR_INCONSISTENT, CODE_LUWS_LOST,
                "{topic} has lost LUWs that no setup covers, and not by trimming",
                fact_text("topic", queue->topic), fact_number("generation", cut ? setup->current.number : 0));
    return error_hint(
        error, "load a new setup from the source: `deltaq setup begin %s`; `deltaq diagnose %s` says more",
        application->name, queue->datasource->name);
}

/* A refresh and a trim may take the part away between reading the catalog and looking for it. */
static bool check_setup(Ledger *catalog, const DeltaQueue *queue, Error **error)
{
    g_autoptr(Error) failure = NULL;
    int64_t failed_part = 0;
    for (;;) {
        g_autoptr(Setup) setup = setup_get_fresh(catalog, application_of(queue), error);
        if (setup == NULL)
            return false;
        const Part *part = parts_find(setup->current.parts, queue->datasource->name);
        if (part != NULL && part->id == failed_part)
            return error_pass(error, &failure);
        error_clear(&failure);
        if (part == NULL || part_check(queue->bridge, part, &failure))
            return true;
        failed_part = part->id;
    }
}

bool coverage_check(Ledger *requests, Ledger *catalog, const DeltaQueue *queue, Error **error)
{
    return coverage_check_luws(requests, catalog, queue, error) && check_setup(catalog, queue, error);
}
