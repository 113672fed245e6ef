/* Making a generation current: by finishing the open one, or by refreshing. Both are the one fold. */
#include "base/limits.h"
#include "journal/call.h"
#include "lane/held_list.h"
#include "setup/images.h"
#include "setup/seeds.h"

typedef struct {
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

static bool succeed(Setup *setup, void *context, Error **error)
{
    Succession *succession = context;
    Generation *result = &succession->result;
    const Setup *seen = succession->seen;
    if (setup->current.at_us == result->at_us)
        return true;
    if (result->refreshed
            ? setup->current.number != seen->current.number
            : setup->open.number != seen->open.number || setup->open.parts->len != seen->open.parts->len) {
        error_set(error, ERROR_REFUSED, "the setup was changed meanwhile, by a load or another command");
        return error_hint(error, "see `deltaq setup list`, and try again");
    }
    result->number = result->refreshed ? ++setup->last_number : setup->open.number;
    generation_assign(&setup->previous, &setup->current);
    generation_assign(&setup->current, result);
    if (!result->refreshed)
        setup->last_finished = result->number;
    if (!result->refreshed) {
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
        /* A datasource that was added since the begin has all its LUWs after it. */
        g_autoptr(Pointer) start = pointer_new(queue->datasource->name, queue->cut->topic_id);
        begun = begun ? begun : start;
        return delta_queue_check(queue, begun, error) &&
               delta_queue_check_order(queue, begun, "a setup", error) &&
               fold_into(job, (Fold){.queue = queue, .loads = loaded->parts, .from = begun}, result, error);
    }
    g_auto(Origin) origin = {0};
    return origin_find(job->catalog, job->application, queue, queue->cut, &origin, error) &&
           fold_into(job, (Fold){.queue = queue, .base = origin.base, .from = origin.from}, result, error);
}

/* With nothing `loaded` it refreshes. The new cut needs no check against the floor: the older one has kept
 * trimming behind it all along. */
static bool make_current(const SetupJob *job, const Setup *setup, const Generation *loaded, Error **error)
{
    g_autoptr(GPtrArray) queues = delta_queues_open(job->bridge, job->application, error);
    Succession succession = {.seen = setup};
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

static bool check_loaded(const Application *application, const Generation *open, Error **error)
{
    if (open->number == 0) {
        error_set(error, ERROR_REFUSED, "no setup of %s is begun", application->name);
        return error_hint(error, "`deltaq setup begin %s` starts one", application->name);
    }
    for (guint i = 0; i < application->datasources->len; i++) {
        const char *name = ((const Datasource *)application->datasources->pdata[i])->name;
        if (parts_find(open->parts, name) == NULL) {
            error_set(error, ERROR_REFUSED, "%s is not loaded", name);
            return error_hint(error, "`deltaq setup load %s FILE`; an empty file says that it has no rows",
                              name);
        }
    }
    return true;
}

static bool refuse_for_holds(const Application *application, Error **error)
{
    error_set(error, ERROR_REFUSED, "postings of %s are held, and the export may have seen their changes",
              application->name);
    return error_hint(error, "settle them first: see `deltaq held list %s`", application->name);
}

/* A cut seldom falls between two of a busy database's transactions, and an event may need a value that only
 * the load has. Such holds may pass the first run, which sets `last_hold`, if they are gone after the second.
 * Debezium's setups have one lane. */
static bool check_holds(const SetupJob *job, bool seeded, int64_t *last_hold, Error **error)
{
    if (job->application->input != INPUT_DEBEZIUM)
        return refuse_for_holds(job->application, error);
    g_autoptr(HeldList) list =
        held_list_read(job->bridge, job->application, 0, &(HeldFilter){.partition = -1}, false, error);
    for (HeldPosting held; list != NULL && held_list_next(list, &held);) {
        bool may_pass =
            held.state == HOLD_TRANSACTION || held.state == HOLD_BEHIND || held_lacks_value(&held);
        if (seeded ? held.number <= *last_hold : !may_pass)
            return refuse_for_holds(job->application, error);
        if (!seeded)
            *last_hold = held.number;
    }
    return list != NULL;
}

/* The export may have seen changes that are only staged. Were they left for a later delta, they would count
 * twice. */
static bool publish_all(const SetupJob *job, int64_t timeout_us, bool seeded, int64_t *last_hold,
                        Error **error)
{
    g_auto(LaneCommand) command = {.kind = COMMAND_RUN};
    json_t *event =
        lane_call(&(LaneCall){job->bridge->kafka, job->bridge->config, job->application, 0, timeout_us},
                  &command, error);
    const char *problem = event_text(event, "problem");
    bool published =
        event != NULL && (problem == NULL || error_set(error, ERROR_INCONSISTENT, "%s", problem));
    if (published && json_integer_value(json_object_get(event, "held")) > 0)
        published = check_holds(job, seeded, last_hold, error);
    if (published && seeded && json_integer_value(json_object_get(event, "rejected")) > 0) {
        error_set(error, ERROR_FAILED, "a lane has rejected loaded rows, or a posting that came meanwhile");
        published = error_hint(error, "the bridge's log says why; put that right, and finish again");
    }
    json_decref(event);
    return published;
}

static bool check_derivable(const SetupJob *job, const Generation *open, const Versions *versions,
                            Error **error)
{
    if (!versions_end_with(versions, job->application)) {
        error_set(error, ERROR_REFUSED, "the bridge runs %s with other structures than are configured here",
                  job->application->name);
        return error_hint(error, "use the bridge's configuration, or restart the bridge with this one");
    }
    if (g_get_real_time() - open->at_us < DELETION_MEMORY_US)
        return true;
    error_set(error, ERROR_REFUSED, "the setup was begun so long ago that deletions since may be forgotten");
    return error_hint(error, "give it up with `deltaq setup delete --unfinished`, and take a new export");
}

/* The lanes' images are the truth that later deltas start from, so they take the place of the loads. */
static bool finish_derived(const SetupJob *job, const Setup *setup, int64_t timeout_us, int64_t last_hold,
                           Error **error)
{
    g_autoptr(Versions) versions =
        ledger_refresh(job->catalog, error) ? structures_get(job->catalog, job->application, error) : NULL;
    g_auto(Generation) export;
    generation_init(&export);
    return versions != NULL && check_derivable(job, &setup->open, versions, error) &&
           seeds_send(job, versions, setup->open.parts, error) &&
           publish_all(job, timeout_us, true, &last_hold, error) &&
           images_export(job, versions, &export, error) && make_current(job, setup, &export, error);
}

bool setup_finish(const SetupJob *job, int64_t timeout_us, Error **error)
{
    g_autoptr(Setup) setup = setup_get(job->catalog, job->application, error);
    if (setup == NULL)
        return false;
    /* A finish that was killed just after its commit is run again. */
    if (setup->open.number == 0 && setup->current.number > 0 && setup->last_finished > 0 &&
        setup->last_finished == setup->last_begun)
        return true;
    int64_t last_hold = 0;
    return check_loaded(job->application, &setup->open, error) &&
           publish_all(job, timeout_us, false, &last_hold, error) &&
           (application_derives(job->application) ? finish_derived(job, setup, timeout_us, last_hold, error)
                                                  : make_current(job, setup, &setup->open, error));
}

bool setup_refresh(const SetupJob *job, Error **error)
{
    g_autoptr(Setup) setup =
        ledger_refresh(job->catalog, error) ? setup_get(job->catalog, job->application, error) : NULL;
    return setup != NULL && make_current(job, setup, NULL, error);
}
