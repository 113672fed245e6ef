#include "request/errand.h"

#include "luw/floor.h"
#include "request/rules.h"
#include "request/settle.h"

static char *call_text(const RequestOptions *options)
{
    g_autofree char *conditions = g_strjoinv("\n", (char **)options->conditions);
    g_autofree char *text = g_strdup_printf("%s %d %d %s %d %s\n%s", options->target, options->mode,
                                            options->view.kind, options->view.by ? options->view.by : "",
                                            options->sink.topic ? options->sink.format : 0,
                                            options->sink.topic ? options->sink.topic : "", conditions);
    return g_utf8_make_valid(text, -1);
}

Errand errand_of(const Bridge *bridge, const RequestOptions *options)
{
    Request *request = request_new(options->destination, options->target, options->mode, g_get_real_time());
    for (const char *const *condition = options->conditions; *condition != NULL; condition++)
        g_ptr_array_add(request->conditions, g_strdup(*condition));
    request->call = call_text(options);
    /* A full load to a file or a loader leaves nothing in the way of the next. */
    bool leaves_traces = options->mode != REQUEST_FULL || options->sink.topic != NULL;
    Runner *runner = request_folds(request) && leaves_traces && !options->dry_run ? runner_new() : NULL;
    request->runner = runner ? g_strdup(runner->text) : NULL;
    return (Errand){
        .bridge = bridge,
        .options = options,
        .request = request,
        .runner = runner,
        .feeds = g_ptr_array_new_with_free_func((GDestroyNotify)feed_free),
        .progress = progress_begin("rows read", 0),
    };
}

void errand_clear(Errand *errand)
{
    progress_end(&errand->progress);
    ledger_free(errand->ledger);
    ledger_free(errand->catalog);
    destination_free(errand->planned);
    request_free(errand->request);
    runner_free(errand->runner);
    g_ptr_array_unref(errand->feeds);
}

/* A transaction with rows in it needs longer. */
int64_t errand_timeout_us(const Errand *errand)
{
    return errand->options->sink.topic ? 0 : LEDGER_TIMEOUT_US;
}

Destination *errand_destination(const Errand *errand, Error **error)
{
    g_autoptr(Destination) present = destination_get(errand->ledger, errand->options->destination, error);
    if (present == NULL || !rules_check_unchanged(errand->planned, present, errand->request,
                                                  errand->options->after != NULL, error))
        return NULL;
    return g_steal_pointer(&present);
}

bool errand_refuse_taken_over(const Request *request, Error **error)
{
    return error_raise(error, ERROR_REFUSED, "request_taken_over",
                       "another command has taken {destination} over from the request {request}",
                       fact_text("destination", request->destination), fact_text("request", request->id));
}

bool errand_change(Errand *errand, DestinationEdit edit, void *context, Error **error)
{
    if (!destination_change_within(errand->ledger, errand->bridge->config, errand->options->destination,
                                   errand_timeout_us(errand), edit, context, error))
        return false;
    errand->recorded = true;
    return true;
}

static bool record(Ledger *ledger, void *context, Error **error)
{
    Errand *errand = context;
    if (request_exists(ledger, errand->request->id))
        return true;
    g_autoptr(Destination) destination = errand_destination(errand, error);
    if (destination == NULL)
        return false;
    errand->request->ended_at_us = g_get_real_time();
    rules_apply(destination, errand->request);
    return destination_put(ledger, destination, errand->request, error);
}

/* It keeps the failure's own hint, which tells how to mend the cause. */
static void hint_repeat(const Request *request, Error **failure)
{
    const char *next = request->status == STATUS_RED ? "add --repeat" : "`deltaq fail` it and add --repeat";
    g_autofree char *own = (*failure)->hint ? g_strconcat((*failure)->hint, "; ", NULL) : g_strdup("");
    error_hint(failure, "%sthe request %s is %s; mend the cause, then %s", own, request->id,
               request_status_name(request->status), next);
}

bool errand_conclude(Errand *errand, Error **failure, Error **error)
{
    const Config *config = errand->bridge->config;
    if (*failure == NULL)
        return request_settle_in(errand->ledger, config, &errand->request, STATUS_GREEN, NULL, true, error);
    request_settle_in(errand->ledger, config, &errand->request, STATUS_RED, (*failure)->message, true, NULL);
    if (errand->request->mode == REQUEST_DELTA)
        hint_repeat(errand->request, failure);
    return error_pass(error, failure);
}

/* An init's pointers are new, so a trim may have missed them; but then it shows in the floor. */
bool errand_record(Errand *errand, Error **error)
{
    if (!errand_change(errand, record, errand, error))
        return false;
    g_autoptr(Error) failure = NULL;
    for (guint i = 0; failure == NULL && request_is_init(errand->request) && i < errand->feeds->len; i++) {
        const Feed *feed = errand->feeds->pdata[i];
        if (destination_subscription(errand->planned, feed->datasource->name) == NULL)
            floor_check(errand->ledger, feed->queue, errand->request->to->pdata[i], &failure);
    }
    /* A rival may have gone on with it already, and a fresh init would give the topic those rows again. */
    if (failure != NULL && failure->kind != ERROR_REFUSED && errand->request->runner != NULL &&
        errand->options->sink.topic != NULL)
        return error_pass(error, &failure);
    return failure == NULL || errand_conclude(errand, &failure, error);
}
