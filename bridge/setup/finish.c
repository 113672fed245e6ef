/* Finishing the open generation. A run comes first; where images are derived, the loads then go through the
 * lanes, and a second run follows. */
#include "base/limits.h"
#include "journal/call.h"
#include "lane/held_list.h"
#include "setup/images.h"
#include "setup/seeds.h"
#include "setup/succession.h"

typedef struct {
    const SetupJob *job;
    const Setup *setup;
    int64_t timeout_us; /* of each run */
    bool seeded;        /* the lanes have got the loads */
    int64_t seeds_sent;
    int64_t last_hold; /* the newest hold that the first run let pass */
} Finish;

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
 * the load has. Such holds may pass the first run if they are gone after the second.
 * Debezium's setups have one lane. */
static bool check_holds(Finish *finish, Error **error)
{
    const SetupJob *job = finish->job;
    if (job->application->input != INPUT_DEBEZIUM)
        return refuse_for_holds(job->application, error);
    g_autoptr(HeldList) list =
        held_list_read(job->bridge, job->application, 0, &(HeldFilter){.partition = -1}, false, error);
    for (HeldPosting held; list != NULL && held_list_next(list, &held);) {
        bool may_pass =
            held.state == HOLD_TRANSACTION || held.state == HOLD_BEHIND || held_lacks_value(&held);
        if (finish->seeded ? held.number <= finish->last_hold : !may_pass)
            return refuse_for_holds(job->application, error);
        if (!finish->seeded)
            finish->last_hold = held.number;
    }
    return list != NULL;
}

/* The export may have seen changes that are only staged. Were they left for a later delta, they would count
 * twice. */
static bool publish_all(Finish *finish, Error **error)
{
    const SetupJob *job = finish->job;
    LaneCall to = {job->bridge->kafka, job->bridge->config, job->application, 0, finish->timeout_us};
    g_auto(LaneCommand) command = {.kind = COMMAND_RUN};
    json_auto_t *event = lane_call(&to, &command, error);
    if (event == NULL)
        return false;
    if (event_text(event, "problem") != NULL)
        return error_set(error, ERROR_INCONSISTENT, "%s", event_text(event, "problem"));
    if (json_integer_value(json_object_get(event, "held")) > 0 && !check_holds(finish, error))
        return false;
    if (!finish->seeded || json_integer_value(json_object_get(event, "rejected")) == 0)
        return true;
    error_set(error, ERROR_FAILED, "a lane has rejected loaded rows, or a posting that came meanwhile");
    return error_hint(error, "the bridge's log says why; put that right, and finish again");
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
static bool finish_derived(Finish *finish, Error **error)
{
    const SetupJob *job = finish->job;
    const Generation *open = &finish->setup->open;
    g_autoptr(Versions) versions =
        ledger_refresh(job->catalog, error) ? structures_get(job->catalog, job->application, error) : NULL;
    if (versions == NULL || !check_derivable(job, open, versions, error) ||
        !seeds_sow(job, versions, open->parts, &finish->seeds_sent, error))
        return false;
    finish->seeded = true;
    g_auto(Generation) images;
    generation_init(&images);
    return publish_all(finish, error) && images_export(job, versions, &images, error) &&
           succession_run(job, finish->setup, &images, error);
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
    Finish finish = {job, setup, .timeout_us = timeout_us};
    if (!check_loaded(job->application, &setup->open, error) || !publish_all(&finish, error))
        return false;
    return application_derives(job->application) ? finish_derived(&finish, error)
                                                 : succession_run(job, setup, &setup->open, error);
}
