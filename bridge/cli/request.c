/* `request`, and `confirm` and `fail`, which settle one. */
#include <inttypes.h>

#include "base/log.h"
#include "cli/output.h"
#include "cli/tree.h"
#include "journal/watch.h"
#include "node/shutdown.h"
#include "request/request.h"
#include "request/settle.h"
#include "request/summary.h"

static const char *const modes[] = {[REQUEST_DELTA] = "delta",
                                    [REQUEST_INIT_NO_DATA] = "init-no-data",
                                    [REQUEST_INIT] = "init",
                                    [REQUEST_OPENING_BALANCE] = "opening-balance",
                                    [REQUEST_FULL] = "full",
                                    [REQUEST_REPAIR] = "repair",
                                    NULL};

static void print_request(Invocation *call, const Request *request, FILE *out)
{
    g_autoptr(json_t) summary = summary_of_request(invocation_config(call), request);
    if (invocation_json(call)) {
        invocation_print_json(call, g_steal_pointer(&summary));
        return;
    }
    fprintf(out, "Request %s (%s for %s) is %s. LUWs: %" PRId64 ", rows: %" PRId64 ".\n", request->id,
            request_mode_name(request->mode), request->destination, request_status_name(request->status),
            request->luws, request->rows);
    if (request->repeats != NULL)
        fprintf(out, "It repeats %s.\n", request->repeats);
    fprintf(out, "Pointer: %s\n", json_string_value(json_object_get(summary, "pointer")));
    if (request->status == STATUS_YELLOW)
        fprintf(out, "Once it is booked: deltaq confirm %s\n", request->id);
}

static const char *misfit(const Invocation *call, const RequestOptions *options)
{
    const char *from = invocation_text(call, "from");
    if (options->destination == NULL)
        return "--destination is required";
    if (from != NULL &&
        (!g_str_equal(from, "earliest") || options->mode != REQUEST_INIT_NO_DATA || options->after != NULL))
        return "--from takes only `earliest`, with --mode init-no-data and without --after";
    if (options->conditions[0] != NULL && options->mode == REQUEST_DELTA)
        return "a delta takes no --select: it covers the selections of the destination's inits";
    if (options->after != NULL && options->mode > REQUEST_INIT_NO_DATA)
        return "--after goes with --mode delta and init-no-data only";
    if (options->repeat && options->mode != REQUEST_DELTA)
        return "--repeat goes with --mode delta only";
    if (invocation_flag(call, "follow") &&
        (invocation_text(call, "topic") == NULL || options->mode != REQUEST_DELTA))
        return "--follow goes with --topic and --mode delta only";
    return NULL;
}

static bool read_options(const Invocation *call, RequestOptions *options, Error **error)
{
    int mode = REQUEST_DELTA;
    if (!invocation_choice(call, "mode", modes, &mode, error))
        return false;
    *options = (RequestOptions){
        .target = invocation_argument(call, "DATASOURCE|APPLICATION"),
        .destination = invocation_text(call, "destination"),
        .mode = (RequestMode)mode,
        .conditions = invocation_texts(call, "select"),
        .repeat = invocation_flag(call, "repeat"),
        .after = invocation_text(call, "after"),
        .from_earliest = invocation_text(call, "from") != NULL,
    };
    const char *problem = misfit(call, options);
    if (problem != NULL)
        return invocation_misused(call, problem, error);
    const Config *config = invocation_config(call);
    const Application *whole = config_datasource(config, options->target, NULL, NULL)
                                   ? NULL
                                   : config_application(config, options->target, NULL);
    return options->mode == REQUEST_INIT_NO_DATA ||
           output_options(call, whole ? whole->datasources->len : 0,
                          options->mode == REQUEST_OPENING_BALANCE ? VIEW_NET : VIEW_IMAGES, &options->view,
                          &options->sink, error);
}

static bool was_signalled(const void *shutdown)
{
    return shutdown_requested(shutdown);
}

/* Whenever the catalog gains a version, a new request goes on under it from the pointers of the one before.
 * `request` gets the last that was recorded. */
static bool follow(Invocation *call, const Bridge *bridge, RequestOptions options, Request **request,
                   Error **error)
{
    for (;;) {
        options.agreed = &invocation_versions(call)->stored;
        g_autoptr(Error) failure = NULL;
        Request *recorded = NULL;
        bool made = request_make(bridge, &options, &recorded, &failure);
        if (recorded != NULL) {
            request_free(*request);
            options.predecessor = *request = recorded;
            options.after = NULL;
            options.repeat = false;
        }
        if (made)
            return true;
        if (!error_is(failure, CODE_CATALOG_CHANGED))
            return error_pass(error, &failure);
        log_info("%s", failure->message);
        if (!invocation_agree_again(call, error))
            return false;
    }
}

static bool make_request(Invocation *call, Error **error)
{
    RequestOptions options;
    const Bridge *bridge = read_options(call, &options, error) ? invocation_bridge(call, error) : NULL;
    if (bridge == NULL)
        return false;
    g_autoptr(Shutdown) shutdown =
        invocation_flag(call, "follow") ? shutdown_watch(invocation_file(call), bridge->kafka) : NULL;
    options.stop_following = shutdown ? was_signalled : NULL;
    options.context = shutdown;
    g_autoptr(Request) request = NULL;
    bool made = shutdown ? follow(call, bridge, options, &request, error)
                         : request_make(bridge, &options, &request, error);
    if (request != NULL)
        print_request(call, request, output_summary_stream(&options.sink));
    return made;
}

const Command request_command = {
    .name = "request",
    .summary = "give a destination its next delta, or a state to start from",
    .details =
        "A delta is yellow until `confirm` or `fail`. With --exec, it is green if the command reads the "
        "rows and exits with 0; with --topic, rows and pointer commit together and it is green. After a red "
        "one the next "
        "needs --repeat. It needs no running bridge.",
    .arguments = {{"DATASOURCE|APPLICATION", "one datasource, or all of an application at one cut"}},
    .options =
        {
            {"destination", OPTION_TEXT, "NAME", NULL, "who gets it; each has its own pointers (required)"},
            {"mode", OPTION_TEXT, "MODE", "delta",
             "delta, init, init-no-data, opening-balance, full or repair"},
            {"select", OPTION_TEXTS, "FIELD=VALUE|FIELD=LOW..HIGH", NULL,
             "only these rows; conditions on one field are alternatives"},
            OUTPUT_OPTIONS,
            {"follow", OPTION_FLAG, NULL, NULL, "with --topic: keep going until SIGTERM"},
            {"repeat", OPTION_FLAG, NULL, NULL, "after a red request: its data again, and all that is newer"},
            {"after", OPTION_TEXT, "POINTER", NULL,
             "go on from this pointer, whatever the stored ones and their status"},
            {"from", OPTION_TEXT, "earliest", NULL,
             "with init-no-data: start before the first LUW that is left"},
        },
    .example = "deltaq request sales_item --destination warehouse --out items.csv",
    .run = make_request,
};

static bool settle(Invocation *call, RequestStatus status, const char *reason, Error **error)
{
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(Request) request =
        bridge ? request_settle(bridge, invocation_argument(call, "ID"), status, reason, error) : NULL;
    if (request != NULL)
        print_request(call, request, stdout);
    return request != NULL;
}

static bool confirm(Invocation *call, Error **error)
{
    return settle(call, STATUS_GREEN, NULL, error);
}

static bool fail(Invocation *call, Error **error)
{
    return settle(call, STATUS_RED, invocation_text(call, "reason"), error);
}

const Command confirm_command = {
    .name = "confirm",
    .summary = "make a request green: the destination has booked it",
    .arguments = {{"ID", "a destination's newest request"}},
    .example = "deltaq confirm 20260301-100000-5f3a9c1e",
    .run = confirm,
};

const Command fail_command = {
    .name = "fail",
    .summary = "make a request red, so that it can be repeated",
    .details = "The newest request can be failed even when it is green. Failing an init removes it.",
    .arguments = {{"ID", "a destination's newest request"}},
    .options = {{"reason", OPTION_TEXT, "TEXT", NULL, "for the history"}},
    .example = "deltaq fail 20260301-100000-5f3a9c1e --reason 'tablespace full'",
    .run = fail,
};
