#include "cli/check_file.h"

#include <inttypes.h>

#include "base/suggest.h"
#include "codec/format.h"
#include "source/posting_trial.h"

/* Keeps the first rows, as JSON objects with `separator` between them. */
typedef struct {
    RowSink sink;
    RowFormat format;
    int64_t shown_max;
    char separator;
    Buffer *shown;
} Sample;

static bool sample_put(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    Sample *sample = (Sample *)sink;
    if (sink->rows > sample->shown_max)
        return true;
    if (sink->rows > 1)
        buffer_append_byte(sample->shown, (uint8_t)sample->separator);
    format_put_row(&sample->format, values, sample->shown);
    return true;
}

static bool check_rows(Invocation *call, const Datasource *datasource, const char *path, int64_t shown_max,
                       Error **error)
{
    g_auto(Buffer) shown = {0};
    Sample sample = {.sink.put = sample_put,
                     .format = {.format = FORMAT_JSONL, .structure = datasource->structure},
                     .shown_max = shown_max,
                     .separator = invocation_json(call) ? ',' : '\n',
                     .shown = &shown};
    RowFileOptions options = row_file_options(call);
    if (!row_file_read(datasource, path, &options, &sample.sink, error))
        return false;
    if (invocation_json(call)) {
        invocation_stream_json(call);
        printf("{\"datasource\":\"%s\",\"rows\":%" PRId64 ",\"first_rows\":[", datasource->name,
               sample.sink.rows);
        buffer_append_text(&shown, "]}");
    } else {
        printf("%s: rows: %" PRId64 ".\n", datasource->name, sample.sink.rows);
    }
    if (shown.size > 0) {
        buffer_append_byte(&shown, '\n');
        fwrite(shown.data, 1, shown.size, stdout);
    }
    return true;
}

static json_t *trial_json(const Application *application, const PostingTrial *trial)
{
    json_t *datasources = json_object(), *rejections = json_array();
    json_int_t rows = 0;
    for (guint i = 0; i < application->datasources->len; rows += trial->rows[i++]) {
        const Datasource *datasource = application->datasources->pdata[i];
        json_object_set_new(datasources, datasource->name, json_pack("{sI}", "rows", trial->rows[i]));
    }
    for (guint i = 0; i < trial->rejections->len; i++) {
        const TrialRejection *rejection = &g_array_index(trial->rejections, TrialRejection, i);
        json_array_append_new(rejections,
                              json_pack("{sIss}", "line", rejection->line, "reason", rejection->reason));
    }
    return json_pack("{sssIsIsIsoso}", "application", application->name, "postings", trial->postings,
                     "rejected", trial->rejected, "rows", rows, "datasources", datasources, "rejections",
                     rejections);
}

static void print_trial(const Application *application, const PostingTrial *trial)
{
    printf("%s: postings: %" PRId64 ", rejected: %" PRId64 ".\n", application->name, trial->postings,
           trial->rejected);
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        printf("%s: rows: %" PRId64 ".\n", datasource->name, trial->rows[i]);
    }
    for (guint i = 0; i < trial->rejections->len; i++) {
        const TrialRejection *rejection = &g_array_index(trial->rejections, TrialRejection, i);
        printf("%s:%" PRId64 ": %s\n", trial->file, rejection->line, rejection->reason);
    }
}

static bool check_postings(Invocation *call, const Application *application, const char *path,
                           int64_t shown_max, Error **error)
{
    g_autoptr(PostingTrial) trial =
        posting_trial_run(application, path, invocation_text(call, "encoding"), shown_max, error);
    if (trial == NULL)
        return false;
    if (invocation_json(call))
        invocation_print_json(call, trial_json(application, trial));
    else
        print_trial(application, trial);
    if (trial->rejected == 0)
        return true;
    error_raise(error, ERROR_FAILED, "postings_rejected",
                "{rejected} of the {postings} postings would be rejected",
                fact_number("rejected", trial->rejected), fact_number("postings", trial->postings));
    return error_hint(error,
                      "'deltaq schema posting %s' prints what fits; for a file of rows, name a datasource",
                      application->name);
}

static bool refuse_target(const Config *config, const char *target, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < config->applications->len; i++) {
        const Application *application = config->applications->pdata[i];
        g_ptr_array_add(names, application->name);
        for (guint k = 0; k < application->datasources->len; k++)
            g_ptr_array_add(names, ((const Datasource *)application->datasources->pdata[k])->name);
    }
    error_raise(error, ERROR_USAGE, "unknown_name", "there is no datasource or application '{name}'",
                fact_text("name", target));
    return error_suggest(error, target, names);
}

bool check_file(Invocation *call, const char *target, const char *path, int64_t shown_max, Error **error)
{
    const Config *config = invocation_config(call);
    const Application *application = config_application(config, target, NULL);
    const Datasource *datasource = config_datasource(config, target, NULL, NULL);
    /* A name that is both means the application, unless --format says that the file holds rows. */
    if (datasource != NULL && (application == NULL || invocation_text(call, "format") != NULL))
        return check_rows(call, datasource, path, shown_max, error);
    return application ? check_postings(call, application, path, shown_max, error)
                       : refuse_target(config, target, error);
}
