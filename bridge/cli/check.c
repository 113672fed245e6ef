#include <inttypes.h>

#include "base/limits.h"
#include "cli/check_file.h"
#include "cli/extract.h"
#include "cli/tree.h"
#include "request/request.h"

/* The rows are JSON already, and no library may round their numbers. */
static void print_json(Invocation *call, const GPtrArray *previews, int64_t rows, int64_t luws)
{
    invocation_stream_json(call);
    printf("{\"mode\":\"%s\",\"rows\":%" PRId64 ",\"luws\":%" PRId64 ",\"datasources\":{",
           invocation_text(call, "mode"), rows, luws);
    for (guint i = 0; i < previews->len; i++) {
        const Preview *preview = previews->pdata[i];
        printf("%s\"%s\":{\"rows\":%" PRId64 ",\"luws\":%" PRId64 ",\"first_rows\":[", i > 0 ? "," : "",
               preview->datasource, preview->rows, preview->luws);
        for (guint k = 0; k < preview->first_rows->len; k++)
            printf("%s%s", k > 0 ? "," : "", (const char *)preview->first_rows->pdata[k]);
        fputs("]}", stdout);
    }
    puts("}}");
}

static void print_previews(Invocation *call, const GPtrArray *previews)
{
    int64_t rows = 0, luws = 0;
    for (guint i = 0; i < previews->len; i++) {
        const Preview *preview = previews->pdata[i];
        rows += preview->rows;
        luws += preview->luws;
        if (invocation_json(call))
            continue;
        printf("%s: LUWs read: %" PRId64 ", rows: %" PRId64 ".\n", preview->datasource, preview->luws,
               preview->rows);
        for (guint k = 0; k < preview->first_rows->len; k++)
            puts(preview->first_rows->pdata[k]);
    }
    if (invocation_json(call))
        print_json(call, previews, rows, luws);
}

static bool check_request(Invocation *call, int64_t rows_max, Error **error)
{
    static const char *const names[] = {"full", "init", "delta", NULL};
    static const RequestMode modes[] = {REQUEST_FULL, REQUEST_INIT, REQUEST_DELTA};
    int mode = 0;
    if (!invocation_choice(call, "mode", names, &mode, error))
        return false;
    const char *destination = invocation_text(call, "destination");
    RequestOptions options = {
        .target = invocation_argument(call, "DATASOURCE|APPLICATION"),
        .destination = destination ? destination : "_check",
        .mode = modes[mode],
        .conditions = invocation_texts(call, "select"),
        .repeat = invocation_flag(call, "repeat"),
        .dry_run = true,
    };
    if (options.mode == REQUEST_DELTA ? destination == NULL || options.conditions[0] != NULL : options.repeat)
        return invocation_misused(
            call, "--mode delta needs --destination and takes no --select; only it takes --repeat", error);
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(GPtrArray) previews = bridge ? request_preview(bridge, &options, rows_max, error) : NULL;
    if (previews != NULL)
        print_previews(call, previews);
    return previews != NULL;
}

static bool check_extractor(Invocation *call, const char *target, int64_t rows_max, Error **error)
{
    const Application *application = config_application(invocation_config(call), target, NULL);
    return (application != NULL || config_datasource(invocation_config(call), target, &application, error)) &&
           extract_try(call, application, rows_max, error);
}

static bool check(Invocation *call, Error **error)
{
    const char *target = invocation_argument(call, "DATASOURCE|APPLICATION");
    const char *file = invocation_argument(call, "[FILE]");
    gint64 rows_max;
    if (!g_ascii_string_to_signed(invocation_text(call, "rows"), 10, 0, CHECKED_ROWS_SHOWN_MAX, &rows_max,
                                  NULL))
        return invocation_misused(
            call, "--rows takes a number from 0 to " G_STRINGIFY(CHECKED_ROWS_SHOWN_MAX), error);
    bool extracts = invocation_flag(call, "extract");
    if (extracts ? file != NULL || invocation_text(call, "destination") || invocation_texts(call, "select")[0]
                 : invocation_flag(call, "compare") || invocation_flag(call, "force"))
        return invocation_misused(
            call, "--extract takes no file, --destination or --select; only it takes --compare and --force",
            error);
    if (extracts)
        return check_extractor(call, target, rows_max, error);
    return file ? check_file(call, target, file, rows_max, error) : check_request(call, rows_max, error);
}

const Command check_command = {
    .name = "check",
    .summary = "show what a request would give, or try a file or an extractor; it changes nothing",
    .details = "With a file it needs no broker: an application's postings, or a datasource's rows, are tried "
               "against the configuration.",
    .arguments = {{"DATASOURCE|APPLICATION", "what to check"},
                  {"[FILE]", "JSON Lines of postings, or a file of rows"}},
    .options =
        {
            {"mode", OPTION_TEXT, "full|init|delta", "full", "the request to try"},
            {"destination", OPTION_TEXT, "NAME", NULL, "whose request it would be; a delta needs one"},
            {"select", OPTION_TEXTS, "FIELD=VALUE|FIELD=LOW..HIGH", NULL, "as for `request`"},
            {"repeat", OPTION_FLAG, NULL, NULL, "as for `request`"},
            {"rows", OPTION_TEXT, "N", "10", "how many rows to show"},
            {"extract", OPTION_FLAG, NULL, NULL, "show what `extract` would post, and leave its pointer"},
            {"compare", OPTION_FLAG, NULL, NULL, "as for `extract`"},
            {"force", OPTION_FLAG, NULL, NULL, "as for `extract`"},
            ROW_FILE_OPTIONS,
        },
    .example = "deltaq check sales_item --mode init --select country=France",
    .run = check,
};
