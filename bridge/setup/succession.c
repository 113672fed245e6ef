#include "setup/succession.h"

#include "setup/fold.h"
#include "setup/origin.h"

typedef struct {
    const SetupJob *job;
    const Setup *seen; /* when the fold began */
    Generation result;
} Succession;

static bool fold_into(const SetupJob *job, Fold fold, Generation *result, Error **error)
{
    const Datasource *datasource = fold.queue->datasource;
    fold.to = fold.queue->cut;
    fold.memory_bytes = job->memory_bytes;
    Part *part = part_new(datasource);
    g_ptr_array_add(result->parts, part);
    g_ptr_array_add(result->cut, pointer_copy(fold.to));
    g_autoptr(RowSink) sink = part_sink_new(job->bridge, datasource, part, error);
    return sink != NULL && fold_run(&fold, sink, error);
}

/* In what the fold has read: the current generation for a refresh, and otherwise the loads. */
static bool has_changed(const Setup *setup, const Succession *succession)
{
    const Setup *seen = succession->seen;
    if (succession->result.refreshed)
        return setup->current.number != seen->current.number;
    return setup->open.number != seen->open.number || setup->open.parts->len != seen->open.parts->len;
}

static bool succeed(Setup *setup, void *context, Error **error)
{
    Succession *succession = context;
    Generation *result = &succession->result;
    if (setup->current.at_us == result->at_us)
        return true;
    /* If there is no later version by now, the cut has no rows of one. */
    if (!structures_require_newest(succession->job->catalog, succession->job->application, error))
        return false;
    if (has_changed(setup, succession)) {
        error_raise(error, ERROR_REFUSED, "setup_changed_meanwhile",
                    "the setup was changed meanwhile, by a load or another command");
        return error_hint(error, "see `deltaq setup list`, and try again");
    }
    result->number = result->refreshed ? ++setup->last_number : setup->open.number;
    generation_assign(&setup->previous, &setup->current);
    generation_assign(&setup->current, result);
    if (!result->refreshed) {
        setup->last_finished = result->number;
        setup->loaded_at_us = setup->open.at_us;
        generation_reset(&setup->open);
    }
    return true;
}

static bool fold_datasource(const SetupJob *job, const Generation *loaded, const DeltaQueue *queue,
                            Generation *result, Error **error)
{
    if (loaded != NULL) {
        const Pointer *begun = pointers_find(loaded->cut, queue->datasource->name);
        if (!generation_require_cut(loaded, job->application, queue->datasource->name, error))
            return false;
        return delta_queue_check(queue, begun, error) &&
               delta_queue_check_order(queue, begun, "a setup", error) &&
               fold_into(job, (Fold){.queue = queue, .loads = loaded->parts, .from = begun}, result, error);
    }
    g_auto(Origin) origin = {0};
    return origin_find(job->catalog, job->application, queue, queue->cut, &origin, error) &&
           fold_into(job, (Fold){.queue = queue, .base = origin.base, .from = origin.from}, result, error);
}

/* The new cut needs no check against the floor: the older one has kept trimming behind it all along. */
bool succession_run(const SetupJob *job, const Setup *setup, const Generation *loaded, Error **error)
{
    if (!structures_require_newest(job->catalog, job->application, error))
        return false;
    g_autoptr(GPtrArray) queues = delta_queues_open(job->bridge, job->catalog, job->application, error);
    Succession succession = {.job = job, .seen = setup};
    generation_init(&succession.result);
    succession.result.refreshed = loaded == NULL;
    bool made = queues != NULL;
    for (guint i = 0; made && i < queues->len; i++)
        made = fold_datasource(job, loaded, queues->pdata[i], &succession.result, error);
    succession.result.at_us = g_get_real_time();
    made = made &&
           setup_change(job->catalog, job->bridge->config, job->application, succeed, &succession, error);
    generation_clear(&succession.result);
    return made;
}

bool setup_refresh(const SetupJob *job, Error **error)
{
    g_autoptr(Setup) setup = setup_get_fresh(job->catalog, job->application, error);
    return setup != NULL && succession_run(job, setup, NULL, error);
}
