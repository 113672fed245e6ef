#include <unistd.h>

#include "luw/floor.h"
#include "request/errand.h"
#include "request/rules.h"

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
    if (request_is_init(request) && request_folds(request))
        request->runner = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    return (Errand){
        .bridge = bridge,
        .options = options,
        .request = request,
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

/* Records the outcome of a recorded request, and passes `failure` on. */
static bool conclude(Errand *errand, Error **failure, Error **error)
{
    const Config *config = errand->bridge->config;
    if (*failure == NULL)
        return settle_in(errand->ledger, config, &errand->request, STATUS_GREEN, NULL, true, error);
    settle_in(errand->ledger, config, &errand->request, STATUS_RED, (*failure)->message, true, NULL);
    if (errand->request->mode == REQUEST_DELTA)
        error_hint(failure, "the request %s is %s; mend the cause, then %s", errand->request->id,
                   request_status_name(errand->request->status),
                   errand->request->status == STATUS_RED ? "add --repeat"
                                                         : "`deltaq fail` it and add --repeat");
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
    return failure == NULL || conclude(errand, &failure, error);
}

static bool note_delivered(Ledger *ledger, void *context, Error **error)
{
    const Errand *errand = context;
    g_autoptr(Request) stored = request_get(ledger, errand->request->id, error);
    g_autoptr(Destination) destination = stored ? destination_get(ledger, stored->destination, error) : NULL;
    if (destination == NULL)
        return false;
    g_clear_pointer(&stored->runner, g_free);
    return destination_put(ledger, destination, stored, error);
}

/* Until yellow is committed the spool is invisible, so a failure before that leaves no trace. */
static bool deliver_spooled(Errand *errand, Error **error)
{
    Request *request = errand->request;
    g_autoptr(Spool) spool = spool_new(&errand->options->sink, error);
    for (guint i = 0; spool != NULL && i < errand->feeds->len; i++) {
        if (!feed_spool(errand->feeds->pdata[i], request->from->pdata[i], request->to->pdata[i], spool,
                        &request->rows, error))
            return false;
    }
    progress_end(&errand->progress);
    if (spool == NULL || !errand_record(errand, error))
        return false;
    g_autofree char *pointer = pointers_text(errand->bridge->config->name, request->to);
    g_autoptr(Error) failure = NULL;
    if (spool_deliver(spool, request->id, pointer, &failure) && errand->options->sink.exec == NULL)
        return request->runner == NULL || errand_change(errand, note_delivered, errand, error);
    return conclude(errand, &failure, error);
}

static bool carry_out(Errand *errand, Error **error)
{
    const SinkOptions *sink = &errand->options->sink;
    if (errand->options->mode == REQUEST_INIT_NO_DATA) {
        errand->request->status = STATUS_GREEN;
        return errand_record(errand, error);
    }
    if (sink->topic == NULL)
        return deliver_spooled(errand, error);
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (!feed_prepare_topic(errand->feeds->pdata[i], sink, error))
            return false;
    }
    return request_folds(errand->request) ? deliver_state_to_topic(errand, error)
                                          : deliver_deltas_to_topic(errand, error);
}

bool request_make(const Bridge *bridge, const RequestOptions *options, Request **request, Error **error)
{
    g_auto(Errand) errand = errand_of(bridge, options);
    bool done = errand_plan(&errand, error) && carry_out(&errand, error);
    *request = errand.recorded ? g_steal_pointer(&errand.request) : NULL;
    return done;
}
