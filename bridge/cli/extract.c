#include "cli/extract.h"

#include <inttypes.h>

#include "base/log.h"
#include "cli/tree.h"
#include "codec/row.h"
#include "codec/text.h"
#include "extract/extract.h"
#include "node/shutdown.h"

#define POLL_US (100 * MILLISECOND_US)

static json_t *summary_json(const Application *application, const Extraction *done)
{
    return json_pack("{ss ss sb sI sI sI ss? ss?}", "application", application->name, "topic",
                     application->topic, "compared", done->compared, "rows", done->rows, "postings",
                     done->states + done->deletions, "deleted", done->deletions, "pointer", done->pointer,
                     "done_with", done->done_with);
}

static char *summary_text(const Application *application, const Extraction *done)
{
    return g_strdup_printf(
        "%s: %s read: %" PRId64 ", postings: %" PRId64 ", of them deletions: %" PRId64 "%s%s",
        application->name, done->compared ? "all rows" : "rows", done->rows, done->states + done->deletions,
        done->deletions, done->pointer ? ", pointer: " : "", done->pointer ? done->pointer : "");
}

static ExtractOptions options_of(const Invocation *call)
{
    return (ExtractOptions){.compare = invocation_flag(call, "compare"),
                            .force = invocation_flag(call, "force")};
}

typedef struct {
    StateSink sink;
    const Structure *structure;
    int64_t left;
    char separator;
    Buffer shown;
} Sample;

static bool sample_put(StateSink *sink, Slice name, const Slice *values, G_GNUC_UNUSED Error **error)
{
    Sample *sample = (Sample *)sink;
    if (sample->left-- <= 0)
        return true;
    if (sample->shown.size > 0)
        buffer_append_byte(&sample->shown, (uint8_t)sample->separator);
    buffer_append_byte(&sample->shown, '{');
    if (values != NULL) {
        row_put_json_members(sample->structure, values, &sample->shown);
    } else {
        buffer_append_text(&sample->shown, "\"_mode\":\"DELETE\",\"_document\":\"");
        text_put_escaped(name, &sample->shown);
        buffer_append_byte(&sample->shown, '"');
    }
    buffer_append_byte(&sample->shown, '}');
    return true;
}

/* The rows are JSON already, and no library may round their numbers. */
static void print_trial(Invocation *call, const Application *application, const Extraction *done, Slice shown)
{
    g_autoptr(json_t) summary = summary_json(application, done);
    g_autofree char *members = json_dumps(summary, JSON_COMPACT | JSON_EMBED);
    g_autofree char *text = summary_text(application, done);
    if (invocation_json(call)) {
        invocation_stream_json(call);
        printf("{%s,\"first_rows\":[%.*s]}\n", members, SLICE_ARGS(shown));
    } else {
        printf("%s. Nothing was posted.\n%.*s%s", text, SLICE_ARGS(shown), shown.size > 0 ? "\n" : "");
    }
}

bool extract_try(Invocation *call, const Application *application, int64_t shown_max, Error **error)
{
    const Bridge *bridge = extract_prepare(application, error) ? invocation_bridge(call, error) : NULL;
    Sample sample = {{sample_put},
                     ((const Datasource *)application->datasources->pdata[0])->structure,
                     shown_max,
                     .separator = invocation_json(call) ? ',' : '\n'};
    buffer_reserve(&sample.shown, 0);
    ExtractOptions options = options_of(call);
    options.trial = &sample.sink;
    g_auto(Extraction) done = {0};
    bool tried = bridge != NULL && extract_run(bridge, application, &options, &done, error);
    if (tried)
        print_trial(call, application, &done, buffer_slice(&sample.shown));
    buffer_release(&sample.shown);
    return tried;
}

static bool was_signalled(void *shutdown)
{
    return shutdown_requested(shutdown);
}

static void extract_and_log(const Bridge *bridge, const Application *application, ExtractOptions *options)
{
    g_auto(Extraction) done = {0};
    g_autoptr(Error) failure = NULL;
    if (!extract_run(bridge, application, options, &done, &failure)) {
        if (!options->stop(options->context))
            log_error(failure);
        return;
    }
    options->compare = false;
    g_autofree char *text = summary_text(application, &done);
    if (done.compared || done.states + done.deletions > 0)
        log_info("%s", text);
}

static bool follow(Invocation *call, const Bridge *bridge, const Application *application)
{
    log_set_format(invocation_config(call)->log_format);
    g_autoptr(Shutdown) shutdown = shutdown_watch(bridge->config, bridge->kafka);
    ExtractOptions options = options_of(call);
    options.stop = was_signalled;
    options.context = shutdown;
    const Schedule *schedule = application->extractor->schedule;
    log_info("extracting %s, on the schedule '%s'", application->name, schedule_text(schedule));
    for (int64_t due_us = 0; !shutdown_requested(shutdown); g_usleep(POLL_US)) {
        if (g_get_real_time() < due_us)
            continue;
        extract_and_log(bridge, application, &options);
        due_us = schedule_next(schedule, g_get_real_time());
    }
    log_info("stopped");
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sb}", "stopped", true));
    return true;
}

static bool extract(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    if (application == NULL || !extract_prepare(application, error))
        return false;
    if (invocation_flag(call, "follow") && invocation_flag(call, "force"))
        return invocation_misused(call, "--force is for one extraction, so it does not go with --follow",
                                  error);
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge != NULL && invocation_flag(call, "follow"))
        return follow(call, bridge, application);
    ExtractOptions options = options_of(call);
    g_auto(Extraction) done = {0};
    if (bridge == NULL || !extract_run(bridge, application, &options, &done, error))
        return false;
    g_autofree char *text = summary_text(application, &done);
    if (invocation_json(call))
        invocation_print_json(call, summary_json(application, &done));
    else
        printf("%s.\n", text);
    return true;
}

const Command extract_command = {
    .name = "extract",
    .summary = "post what has changed in a database",
    .details =
        "Runs the application's extractor over ODBC. The first extraction compares all rows, and so does "
        "any that finds a comparison due. It may be killed at any point: its pointer commits with the "
        "last postings, and rows that are posted again give no delta.",
    .arguments = {{"APPLICATION", "one that has `extract` in its configuration"}},
    .options =
        {
            {"follow", OPTION_FLAG, NULL, NULL,
             "extract now and on the extractor's schedule until SIGTERM, and log failures"},
            {"compare", OPTION_FLAG, NULL, NULL, "compare all rows now, which finds deletions"},
            {"force", OPTION_FLAG, NULL, NULL, "let a comparison delete most rows"},
        },
    .example = "deltaq extract orders --follow",
    .run = extract,
};
