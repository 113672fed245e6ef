#include "command.h"

#include "actors.h"
#include "cli/invocation.h"
#include "cli/tree.h"
#include "plan.h"
#include "world/dice.h"
#include "world/scheduler.h"
#include "world/trace.h"

/* Not `serve`, whose threads and group are the operating system's and Kafka's. */
static const Command simulated = {
    .name = "deltaq",
    .subcommands = {&confirm_command, &destination_command, &diagnose_command, &fail_command, &held_command,
                    &lanes_command, &request_command, &run_command, &setup_command, &trim_command},
};

typedef struct {
    const Config *file;
    char **words;
    Thread *caller;
    Outcome outcome;
} Job;

static void execute(void *context)
{
    Job *job = context;
    g_autofree char *printed = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&printed, &size);
    process_capture_output(out);
    Invocation call = {.config = (Config *)job->file};
    if (invocation_parse(&call, &simulated, job->words, &job->outcome.error))
        invocation_run(&call, &job->outcome.error);
    call.config = NULL;
    invocation_release(&call);
    process_capture_output(NULL);
    fclose(out);
    if (process_current()->dead) {
        error_clear(&job->outcome.error);
        error_raise(&job->outcome.error, ERROR_UNAVAILABLE, "interrupted", "killed");
    } else {
        job->outcome.output = json_loads(printed, 0, NULL);
    }
    trace("ends: %s %s", job->outcome.error ? job->outcome.error->message : "done", g_strchomp(printed));
    thread_wake(job->caller);
}

Outcome command_with(const Config *file, const char *words)
{
    g_autofree char *line = g_strconcat("deltaq --json ", words, NULL);
    g_auto(GStrv) split = g_strsplit(line, " ", -1);
    Job job = {file, split, thread_current(), {0}};
    Process *process = process_new(split[2]);
    process->skew_us = dice_between(-SECOND_US, SECOND_US);
    trace("starts %s: %s", process->name, words);
    thread_start(process, execute, &job);
    while (process->threads > 0)
        thread_nap(MINUTE_US);
    const Error *error = job.outcome.error;
    if (error != NULL && error->kind == ERROR_USAGE)
        violation("false alarm", "`deltaq %s` says: %s", words, error->message);
    return job.outcome;
}

Outcome command(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return command_with(files_pick(strstr(words, " item") != NULL), words);
}

void outcome_clear(Outcome *outcome)
{
    json_decref(outcome->output);
    error_free(outcome->error);
}

bool outcome_is_success(Outcome outcome)
{
    bool succeeded = outcome.error == NULL;
    outcome_clear(&outcome);
    return succeeded;
}

bool outcome_is_refusal(const Outcome *outcome)
{
    return outcome->error != NULL && outcome->error->kind == ERROR_REFUSED;
}

const char *member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}
