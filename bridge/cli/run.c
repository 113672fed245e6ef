#include "cli/run.h"

#include <stdio.h>

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/topic_plan.h"

bool run_address_lane(Invocation *call, LaneCall *to, Error **error)
{
    *to =
        (LaneCall){.config = invocation_config(call), .timeout_us = invocation_duration_us(call, "timeout")};
    to->application = invocation_application(call, error);
    to->kafka = to->application ? invocation_kafka(call, error) : NULL;
    return to->kafka != NULL;
}

static json_int_t number_of(const json_t *event, const char *member)
{
    return json_integer_value(json_object_get(event, member));
}

static void print_event(const json_t *event)
{
    printf("Run %" JSON_INTEGER_FORMAT " %s. Postings: %" JSON_INTEGER_FORMAT
           ", rejected: %" JSON_INTEGER_FORMAT ", held: %" JSON_INTEGER_FORMAT ".\n",
           number_of(event, "run"), event_text(event, "problem") ? "failed" : "ended",
           number_of(event, "postings"), number_of(event, "rejected"), number_of(event, "held"));
    g_autoptr(Table) table = table_new("DATASOURCE", ">LUWS", ">ROWS", "FIRST TID", "LAST TID", NULL);
    const char *name;
    json_t *entry;
    json_object_foreach (json_object_get(event, "datasources"), name, entry) {
        table_add(table, "%s", name);
        table_add_members(table, entry, "luws", "rows", "first_tids", "last_tids", NULL);
    }
    table_print(table, stdout);
}

bool run_report(Invocation *call, json_t *event, Error **error)
{
    if (invocation_json(call))
        invocation_print_json(call, json_incref(event));
    else
        print_event(event);
    const char *problem = event_text(event, "problem");
    if (problem == NULL)
        return true;
    error_raise(error, ERROR_INCONSISTENT, "run_failed", "{problem}", fact_text("problem", problem));
    return error_hint(error, "the other lanes have published; `deltaq queues` shows each lane's state");
}

/* A broker that is away is waited for, but a topic that is missing would not come by waiting. */
static bool check_posting_topics(Kafka *kafka, const Application *application, Error **error)
{
    for (guint i = 0; i < application->topics->len; i++) {
        g_autoptr(Error) failure = NULL;
        TopicInfo info;
        if (!topic_require_postings(kafka, application->topics->pdata[i], &info, &failure))
            return failure->kind == ERROR_UNAVAILABLE || error_pass(error, &failure);
    }
    return true;
}

static bool run(Invocation *call, Error **error)
{
    LaneCall to;
    if (!run_address_lane(call, &to, error) || !check_posting_topics(to.kafka, to.application, error))
        return false;
    g_auto(LaneCommand) command = {.kind = COMMAND_RUN};
    g_autoptr(json_t) event = lane_call(&to, &command, error);
    return event != NULL && run_report(call, event, error);
}

const Command run_command = {
    .name = "run",
    .summary = "start a collective run, and wait for its end",
    .details = "The run publishes all that was posted before the call. The command waits through a start, a "
               "takeover or a broker's restart, and prints the run's event. Rejected or held postings do not "
               "fail it; a stopped lane does, with exit code 4.",
    .arguments = {{"APPLICATION", "the application to run"}},
    .options = {{"timeout", OPTION_DURATION, "DURATION", "10m",
                 "how long to wait; the run goes on regardless"}},
    .example = "deltaq run sales",
    .run = run,
};
