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
        error_raise(error, ERROR_REFUSED, "setup_not_begun", "no setup of {application} is begun",
                    fact_text("application", application->name));
        return error_hint(error, "`deltaq setup begin %s` starts one", application->name);
    }
    for (guint i = 0; i < application->datasources->len; i++) {
        const char *name = ((const Datasource *)application->datasources->pdata[i])->name;
        if (parts_find(open->parts, name) == NULL) {
            error_raise(error, ERROR_REFUSED, "setup_not_loaded", "{datasource} is not loaded",
                        fact_text("datasource", name));
            return error_hint(error, "`deltaq setup load %s FILE`; an empty file says that it has no rows",
                              name);
        }
    }
    return true;
}

static bool refuse_for_holds(const Application *application, Error **error)
{
    error_raise(error, ERROR_REFUSED, "setup_behind_holds",
                "postings of {application} are held, and the export may have seen their changes",
                fact_text("application", application->name));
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
        return error_raise(error, ERROR_INCONSISTENT, "run_failed", "{problem}",
                           fact_text("problem", event_text(event, "problem")));
    if (json_integer_value(json_object_get(event, "held")) > 0 && !check_holds(finish, error))
        return false;
    /* Checkpoints of format 1 count no seeds, so there a lane adds what it leaves out to the rejected. */
    bool counts_seeds = job->bridge->config->record_format >= RECORD_FORMAT_2;
    if (!finish->seeded || counts_seeds || json_integer_value(json_object_get(event, "rejected")) == 0)
        return true;
    error_raise(error, ERROR_FAILED, "seeds_left_out",
                "a lane has rejected loaded rows, or a posting that came meanwhile");
    return error_hint(error, "the bridge's log says why; put that right, and finish again");
}

/* Over all lanes, and all setups so far. */
typedef struct {
    int64_t taken;    /* commands */
    int64_t left_out; /* documents */
} SeedCount;

static bool count_seeds(const SetupJob *job, SeedCount *count, Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(job->bridge, job->application, error);
    *count = (SeedCount){0};
    for (guint i = 0; checkpoints != NULL && i < checkpoints->len; i++) {
        const Checkpoint *checkpoint = checkpoints->pdata[i];
        count->taken += checkpoint->seeds_taken;
        count->left_out += checkpoint->seeds_left_out;
    }
    return checkpoints != NULL;
}

/* The checkpoints are asked, and not the run's event: a scheduled run may have reported in between. */
static bool check_seeds_taken(const Finish *finish, SeedCount before, Error **error)
{
    SeedCount after;
    if (!count_seeds(finish->job, &after, error))
        return false;
    /* If the format rises meanwhile, the lanes count only some of the commands, but all that they leave out
     * from then on. */
    bool all_counted = finish->job->bridge->config->record_format >= RECORD_FORMAT_2;
    if (all_counted && after.taken - before.taken != finish->seeds_sent) {
        error_raise(error, ERROR_INCONSISTENT, "seeds_not_taken",
                    "the loaded rows went to the lanes in {sent} commands, but they have taken {taken}",
                    fact_number("sent", finish->seeds_sent),
                    fact_number("taken", after.taken - before.taken));
        return error_hint(error,
                          "a lane was stopped, its commands were lost, or another finish ran: finish again");
    }
    if (after.left_out == before.left_out)
        return true;
    error_raise(error, ERROR_FAILED, "seeds_left_out",
                "a lane has rejected loaded rows, of {documents} documents",
                fact_number("documents", after.left_out - before.left_out));
    return error_hint(error, "the bridge's log says why; put that right, and finish again");
}

static bool check_derivable(const SetupJob *job, const Generation *open, const Versions *versions,
                            Error **error)
{
    if (!versions_end_with(versions, job->application)) {
        error_raise(error, ERROR_REFUSED, "structures_differ",
                    "the bridge runs {application} with other structures than are configured here",
                    fact_text("application", job->application->name));
        return error_hint(error, "use the bridge's configuration, or restart the bridge with this one");
    }
    if (g_get_real_time() - open->at_us < DELETION_MEMORY_US)
        return true;
    error_raise(error, ERROR_REFUSED, "setup_too_old",
                "the setup was begun so long ago that deletions since may be forgotten");
    return error_hint(error, "give it up with `deltaq setup delete --unfinished`, and take a new export");
}

/* The lanes' images are the truth that later deltas start from, so they take the place of the loads. */
static bool finish_derived(Finish *finish, Error **error)
{
    const SetupJob *job = finish->job;
    const Generation *open = &finish->setup->open;
    g_autoptr(Versions) versions =
        ledger_refresh(job->catalog, error) ? structures_get(job->catalog, job->application, error) : NULL;
    SeedCount before;
    if (versions == NULL || !check_derivable(job, open, versions, error) ||
        !count_seeds(job, &before, error) ||
        !seeds_sow(job, versions, open->parts, &finish->seeds_sent, error))
        return false;
    finish->seeded = true;
    g_auto(Generation) images;
    generation_init(&images);
    return publish_all(finish, error) && check_seeds_taken(finish, before, error) &&
           images_export(job, versions, &images, error) && succession_run(job, finish->setup, &images, error);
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
