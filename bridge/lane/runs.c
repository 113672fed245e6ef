/* Lane 0 numbers the application's runs, gives every lane the cut, and ends a run when all have reported. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "lane/tenure.h"

void runs_want(Tenure *tenure, const char *caller)
{
    Runs *runs = &tenure->checkpoint->runs;
    runs->wanted = true;
    if (caller != NULL && runs->next_callers->len < RUN_CALLERS_MAX)
        g_ptr_array_add(runs->next_callers, g_strdup(caller));
}

static bool end_run(Tenure *tenure, Error **error)
{
    Runs *runs = &tenure->checkpoint->runs;
    const Application *application = tenure->lane.application;
    json_t *event = event_of_run(application, runs, tenure->now_us);
    g_autofree char *took = duration_text(MAX(tenure->now_us - runs->started_at_us, 0));
    g_autofree char *summary =
        g_strdup_printf("%s run %" PRId64 " %s after %s: %" PRId64 " postings, %" PRId64
                        " of them rejected, %" PRId64 " held",
                        application->name, runs->number, runs->problem ? "failed" : "ended", took,
                        runs->tally.postings, runs->tally.rejected, runs->tally.held);
    g_autofree char *problem = g_steal_pointer(&runs->problem);
    g_clear_pointer(&runs->code, g_free);
    tally_clear(&runs->tally);
    g_free(runs->last_event);
    runs->last_event = json_dumps(event, JSON_COMPACT);
    g_ptr_array_set_size(runs->callers, 0);
    if (!event_append(tenure->writer, tenure->lane.config, event, error) || !tenure_commit(tenure, error))
        return false;
    if (problem != NULL)
        log_warning("%s; %s", summary, problem);
    else
        log_info("%s", summary);
    return true;
}

bool runs_take_report(Tenure *tenure, const LaneCommand *report, Error **error)
{
    Runs *runs = &tenure->checkpoint->runs;
    tally_add(&runs->tally, &report->tally);
    /* What a run that was given up has published counts in the next. */
    if (report->run != runs->number || runs->unreported == 0) {
        runs->tally.held -= report->tally.held;
        return true;
    }
    if (runs->problem == NULL && report->problem != NULL) {
        runs->problem = g_strdup(report->problem);
        runs->code = g_strdup(report->code);
    }
    return --runs->unreported > 0 || end_run(tenure, error);
}

/* High watermarks, not stable offsets: a run is over all that was posted before it. */
static bool take_cut(const Tenure *tenure, const char *topic, LaneCommand *publish, Error **error)
{
    TopicInfo info;
    if (!kafka_describe_topic(tenure->lane.kafka, topic, &info, error))
        return false;
    for (int32_t partition = 0; partition < info.partitions; partition++) {
        OffsetRange log;
        if (!kafka_offsets(tenure->lane.kafka, topic, partition, &log, error))
            return false;
        lane_command_add_cut(publish, topic, partition, log.end);
    }
    return true;
}

static bool start_run(Tenure *tenure, Error **error)
{
    Runs *runs = &tenure->checkpoint->runs;
    g_auto(LaneCommand) publish = {.kind = COMMAND_PUBLISH, .run = ++runs->number};
    const Application *application = tenure->lane.application;
    /* Ends follow their transactions' rows, so a cut that has an end should have those too. */
    if (application->transaction_topic != NULL &&
        !take_cut(tenure, application->transaction_topic, &publish, error))
        return false;
    for (guint i = 0; i < application->topics->len; i++) {
        if (!take_cut(tenure, application->topics->pdata[i], &publish, error))
            return false;
    }
    if (application_confirms(application) && !take_cut(tenure, application->confirmations, &publish, error))
        return false;
    runs->started_at_us = tenure->now_us;
    runs->unreported = tenure->checkpoint->lanes;
    runs->wanted = false;
    GPtrArray *none = runs->callers;
    runs->callers = runs->next_callers;
    runs->next_callers = none;
    for (int32_t lane = 0; lane < runs->unreported; lane++) {
        if (!tenure_send(tenure, lane, &publish, error))
            return false;
    }
    return tenure_commit(tenure, error);
}

bool runs_set_paused(Tenure *tenure, const LaneCommand *job, Error **error)
{
    tenure->checkpoint->runs.paused = job->paused;
    log_info("the schedule of %s is %s", tenure->lane.application->name, job->paused ? "paused" : "resumed");
    json_t *event =
        event_new(job->paused ? "job_paused" : "job_resumed", tenure->lane.application, tenure->now_us);
    json_object_set_new(event, "commands", json_pack("[s]", job->id));
    return event_append(tenure->writer, tenure->lane.config, event, error) && tenure_commit(tenure, error);
}

Step runs_step(Tenure *tenure, Error **error)
{
    Runs *runs = &tenure->checkpoint->runs;
    if (tenure->lane.number != 0)
        return STEP_IDLE;
    /* The clock was set back. The schedule follows it, and the next commit shows that to `job list`. */
    if (tenure->now_us < runs->scheduled_at_us) {
        runs->scheduled_at_us = tenure->now_us;
        tenure->due_at_us = 0;
        tenure->changed = true;
    }
    if (runs->unreported > 0)
        return STEP_IDLE;
    if (tenure->due_at_us == 0)
        tenure->due_at_us = schedule_next(tenure->lane.application->schedule, runs->scheduled_at_us);
    /* The schedule counts on from now, so any number of missed times make one run. */
    if (tenure->now_us >= tenure->due_at_us && !runs->paused) {
        runs->scheduled_at_us = tenure->now_us;
        tenure->due_at_us = 0;
        runs->wanted = true;
    }
    return runs->wanted ? step_of(start_run(tenure, error)) : STEP_IDLE;
}
