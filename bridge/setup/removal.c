/* Deleting generations, and the packages that no generation names. */
#include "journal/topic_plan.h"
#include "setup/setup.h"

static bool forget(Setup *setup, void *only_unfinished, G_GNUC_UNUSED Error **error)
{
    generation_reset(&setup->open);
    if (!*(const bool *)only_unfinished)
        generation_reset(&setup->current);
    return true;
}

/* The setup may stand for LUWs that are trimmed away. */
static bool check_history(const SetupJob *job, Error **error)
{
    g_autoptr(GPtrArray) queues = delta_queues_open(job->bridge, job->catalog, job->application, error);
    for (guint i = 0; queues != NULL && i < queues->len; i++) {
        const DeltaQueue *queue = queues->pdata[i];
        for (int32_t lane = 0; lane < queue->lanes; lane++) {
            if (queue->log_starts[lane] > 0) {
                error_raise(error, ERROR_REFUSED, "setup_needed",
                            "LUWs of {datasource} are trimmed away, so without the setup no init is possible",
                            fact_text("datasource", queue->datasource->name));
                return error_hint(error, "load a new setup, which replaces this one; or add --force");
            }
        }
    }
    return queues != NULL;
}

bool setup_delete(const SetupJob *job, bool only_unfinished, bool force, Error **error)
{
    g_autoptr(Setup) setup = setup_get(job->catalog, job->application, error);
    if (setup == NULL ||
        (!only_unfinished && !force && setup->current.number > 0 && !check_history(job, error)))
        return false;
    return setup_change(job->catalog, job->bridge->config, job->application, forget, &only_unfinished, error);
}

/* Whatever is being written now lies after the current generation's start; only loads may lie before it. */
bool setup_trim(const SetupJob *job, int64_t before_us, Error **error)
{
    g_autoptr(Setup) setup = setup_get_fresh(job->catalog, job->application, error);
    if (setup == NULL || setup->open.number > 0)
        return setup != NULL;
    for (guint i = 0; i < setup->current.parts->len; i++) {
        const Part *part = setup->current.parts->pdata[i];
        g_autofree char *topic = topic_setup(job->bridge->config, part->datasource);
        const Part *previous = parts_find(setup->previous.parts, part->datasource);
        int64_t start = previous != NULL && setup->current.at_us >= before_us
                            ? MIN(previous->start, part->start)
                            : part->start;
        OffsetRange log;
        if (config_datasource(job->bridge->config, part->datasource, NULL, NULL) == NULL)
            continue;
        if (!kafka_offsets(job->bridge->kafka, topic, 0, &log, error))
            return false;
        if (log.start < start && !kafka_delete_before(job->bridge->kafka, topic, 0, start, error))
            return false;
    }
    return true;
}
