#include "cli/run.h"
#include "cli/table.h"
#include "cli/tree.h"
#include "journal/topic_plan.h"

static bool set_paused(Invocation *call, bool paused, Error **error)
{
    LaneCall to;
    g_auto(LaneCommand) command = {.kind = COMMAND_JOB, .paused = paused};
    g_autoptr(json_t) event = run_address_lane(call, &to, error) ? lane_call(&to, &command, error) : NULL;
    if (event == NULL)
        return false;
    if (invocation_json(call))
        invocation_print_json(call,
                              json_pack("{ss sb}", "application", to.application->name, "paused", paused));
    else
        printf("The schedule of %s is %s.\n", to.application->name, paused ? "paused" : "resumed");
    return true;
}

static bool pause_job(Invocation *call, Error **error)
{
    return set_paused(call, true, error);
}

static bool resume_job(Invocation *call, Error **error)
{
    return set_paused(call, false, error);
}

static json_t *job_json(const Application *application, const Checkpoint *first)
{
    const Runs *runs = &first->runs;
    json_t *last = runs->last_event ? json_loads(runs->last_event, 0, NULL) : NULL;
    return json_pack("{ss ss sb so so so?}", "application", application->name, "schedule",
                     schedule_text(application->schedule), "paused", runs->paused, "running",
                     runs->unreported > 0 ? json_integer(runs->number) : json_null(), "next_run",
                     instant_json(checkpoint_next_run(first, application)), "last_run", last);
}

static void print_jobs(const json_t *jobs)
{
    g_autoptr(Table) table =
        table_new("APPLICATION", "SCHEDULE", "PAUSED", ">RUNNING", "NEXT RUN", ">LAST RUN", "ENDED", ">MS",
                  ">POSTINGS", ">REJECTED", ">HELD", "PROBLEM", NULL);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        table_add_members(table, job, "application", "schedule", "paused", "running", "next_run", NULL);
        table_add_members(table, json_object_get(job, "last_run"), "run", "at", "duration_ms", "postings",
                          "rejected", "held", "problem", NULL);
    }
    table_print(table, stdout);
}

static bool list(Invocation *call, Error **error)
{
    g_autoptr(GPtrArray) applications = invocation_applications(call, error);
    const Bridge *bridge = applications ? invocation_bridge(call, error) : NULL;
    if (bridge == NULL)
        return false;
    g_autoptr(json_t) jobs = json_array();
    for (guint i = 0; i < applications->len; i++) {
        const Application *application = applications->pdata[i];
        g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
        if (checkpoints == NULL)
            return false;
        json_array_append_new(jobs, job_json(application, checkpoints->pdata[0]));
    }
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "jobs", jobs));
    else
        print_jobs(jobs);
    return true;
}

/* Events are read from before the checkpoint was, so that no run can end unseen between the two. A run's
 * event commits with that checkpoint, and the stable offset lies before any that is still committing. */
static bool find_start(const Bridge *bridge, const Application *application, int64_t *after, int64_t *offset,
                       Error **error)
{
    g_autofree char *topic = topic_events(bridge->config);
    TopicInfo info;
    OffsetRange events;
    if (!topic_require_own(bridge->kafka, topic, &info, error) ||
        !kafka_reader_stable_offsets(bridge->reader, topic, 0, &events, error))
        return false;
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    if (checkpoints == NULL)
        return false;
    const Runs *runs = &((const Checkpoint *)checkpoints->pdata[0])->runs;
    int64_t ended = runs->number - (runs->unreported > 0 ? 1 : 0);
    if (*after < 0)
        *after = ended;
    *offset = *after < ended || runs->unreported > 0 ? events.start : events.end;
    return true;
}

static bool wait_for_run(Invocation *call, Error **error)
{
    LaneCall to;
    int64_t after = -1, offset;
    const char *after_text = invocation_text(call, "after");
    if (after_text != NULL && !g_ascii_string_to_signed(after_text, 10, 0, INT64_MAX - 1, &after, NULL))
        return invocation_misused(call, "--after takes a run's number", error);
    const Bridge *bridge = run_address_lane(call, &to, error) ? invocation_bridge(call, error) : NULL;
    if (bridge == NULL || !find_start(bridge, to.application, &after, &offset, error))
        return false;
    if (to.timeout_us < 0)
        to.timeout_us = INT64_MAX;
    g_autoptr(json_t) event = lane_await_run(&to, offset, after, error);
    return event != NULL && run_report(call, event, error);
}

static const Command pause_command = {
    .name = "pause",
    .summary = "start no more runs by the schedule",
    .details =
        "Staging goes on, and so do `deltaq run`, `direct`, and runs that forestall the expiry of postings.",
    .arguments = {{"APPLICATION", "whose schedule"}},
    .options = {{"timeout", OPTION_DURATION, "DURATION", "10m", "how long to wait for the bridge"}},
    .example = "deltaq job pause sales",
    .run = pause_job,
};

static const Command resume_command = {
    .name = "resume",
    .summary = "go on with the schedule; times that were missed make one run",
    .arguments = {{"APPLICATION", "whose schedule"}},
    .options = {{"timeout", OPTION_DURATION, "DURATION", "10m", "how long to wait for the bridge"}},
    .example = "deltaq job resume sales",
    .run = resume_job,
};

static const Command list_command = {
    .name = "list",
    .summary = "list the schedules, with the next run, and the last one's counts and duration",
    .arguments = {{"[APPLICATION]", "by default all"}},
    .example = "deltaq job list",
    .run = list,
};

static const Command wait_command = {
    .name = "wait",
    .summary = "wait for a run's end, and print its event",
    .details =
        "A scheduler that passes each event's `run` as the next --after misses none, even while it is away.",
    .arguments = {{"APPLICATION", "whose run"}},
    .options = {{"after", OPTION_TEXT, "RUN", NULL,
                 "the first run after this one; by default the next to end"},
                {"timeout", OPTION_DURATION, "DURATION", NULL, "how long to wait; by default for ever"}},
    .example = "deltaq job wait sales --after 41",
    .run = wait_for_run,
};

const Command job_command = {
    .name = "job",
    .summary = "control the schedule of collective runs",
    .subcommands = {&list_command, &pause_command, &resume_command, &wait_command},
};
