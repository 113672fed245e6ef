#include "request/errand.h"
#include "request/floor.h"
#include "request/rules.h"

static void errand_clear(Errand *errand)
{
    progress_end(&errand->progress);
    ledger_free(errand->ledger);
    destination_free(errand->planned);
    request_free(errand->request);
    g_ptr_array_unref(errand->feeds);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Errand, errand_clear)

GPtrArray *request_target(const Config *config, const char *target, const Application **application,
                          Error **error)
{
    g_autoptr(Error) unknown = NULL;
    const Datasource *datasource = config_datasource(config, target, application, &unknown);
    GPtrArray *datasources = g_ptr_array_new();
    if (datasource != NULL) {
        g_ptr_array_add(datasources, (void *)datasource);
    } else if ((*application = config_application(config, target, NULL)) != NULL) {
        g_ptr_array_extend(datasources, (*application)->datasources, NULL, NULL);
    } else {
        error_pass(error, &unknown);
        g_clear_pointer(&datasources, g_ptr_array_unref);
    }
    return datasources;
}

bool errand_take_cut(Errand *errand, Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(errand->bridge, errand->application, error);
    for (guint i = 0; checkpoints != NULL && i < errand->feeds->len; i++) {
        Feed *feed = errand->feeds->pdata[i];
        g_clear_pointer(&feed->queue, delta_queue_free);
        feed->queue = delta_queue_at(errand->bridge, feed->datasource, checkpoints, error);
        if (feed->queue == NULL)
            return false;
    }
    return checkpoints != NULL;
}

static bool make_feeds(Errand *errand, Error **error)
{
    const RequestOptions *options = errand->options;
    g_autoptr(GPtrArray) datasources =
        request_target(errand->bridge->config, options->target, &errand->application, error);
    for (guint i = 0; datasources != NULL && i < datasources->len; i++) {
        Feed *feed =
            feed_new(datasources->pdata[i], &options->view, errand->request->id, &errand->progress, error);
        if (feed == NULL)
            return false;
        g_ptr_array_add(errand->feeds, feed);
    }
    return datasources != NULL;
}

static bool plan_init(Errand *errand, const DeltaQueue *queue, const Pointer *after, Error **error)
{
    g_autoptr(Pointer) earliest = NULL;
    if (errand->options->from_earliest && (earliest = floor_earliest(errand->ledger, queue, error)) == NULL)
        return false;
    return rules_plan_init(errand->planned, errand->request,
                           after      ? after
                           : earliest ? earliest
                                      : queue->cut,
                           error);
}

/* A pointer beyond all that this destination was given is another's, and would skip LUWs. */
static bool check_given(const Errand *errand, const Pointer *after, Error **error)
{
    const GPtrArray *ids = errand->planned->requests;
    for (guint i = ids->len; i-- > 0;) {
        g_autoptr(Request) earlier = request_get(errand->ledger, ids->pdata[i], error);
        const Pointer *given = earlier ? pointers_find(earlier->to, after->datasource) : NULL;
        if (earlier == NULL || (given != NULL && pointer_luws_between(given, after) == 0))
            return earlier != NULL;
    }
    error_set(error, ERROR_REFUSED, "the pointer is foreign: %s was never given %s up to there",
              errand->planned->name, after->datasource);
    return error_hint(error, "to skip those LUWs on purpose, use `deltaq destination rewind --force`");
}

static bool plan_feed(Errand *errand, const Feed *feed, const GPtrArray *after_all, Error **error)
{
    const RequestOptions *options = errand->options;
    const Pointer *after = after_all ? pointers_find(after_all, feed->datasource->name) : NULL;
    if (after_all != NULL && after == NULL) {
        error_set(error, ERROR_REFUSED, "the pointer is foreign: it is not for %s", feed->datasource->name);
        return error_hint(error, "pass the pointer of a request for the same datasource or application");
    }
    GPtrArray *from = errand->request->from;
    bool planned = options->mode == REQUEST_DELTA
                       ? rules_plan_delta(errand->planned, errand->request, feed->queue->cut, after,
                                          options->repeat, error)
                       : plan_init(errand, feed->queue, after, error);
    return planned && delta_queue_check(feed->queue, from->pdata[from->len - 1], error) &&
           (after == NULL || options->mode != REQUEST_DELTA || check_given(errand, after, error));
}

/* A transaction with rows in it needs longer. */
static int64_t timeout_us_of(const RequestOptions *options)
{
    return options->sink.topic ? 0 : LEDGER_TIMEOUT_US;
}

/* The ledger is read before the cut is taken, so that no pointer in it lies beyond the cut. */
static bool plan(Errand *errand, Error **error)
{
    const RequestOptions *options = errand->options;
    g_autoptr(GPtrArray) after = NULL;
    if (!destination_check_name(options->destination, error) || !make_feeds(errand, error) ||
        (options->after &&
         (after = pointers_parse(errand->bridge->config->name, options->after, error)) == NULL))
        return false;
    errand->ledger = requests_open_for(errand->bridge, options->destination, timeout_us_of(options), error);
    errand->planned = errand->ledger ? destination_get(errand->ledger, options->destination, error) : NULL;
    if (errand->planned == NULL || !errand_take_cut(errand, error))
        return false;
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (!plan_feed(errand, errand->feeds->pdata[i], after, error))
            return false;
    }
    return !options->repeat || after != NULL || rules_check_repeat(errand->request, error);
}

Destination *errand_destination(const Errand *errand, Error **error)
{
    g_autoptr(Destination) present = destination_get(errand->ledger, errand->options->destination, error);
    if (present == NULL || !rules_check_unchanged(errand->planned, present, errand->request,
                                                  errand->options->after != NULL, error))
        return NULL;
    return g_steal_pointer(&present);
}

bool errand_change(Errand *errand, bool (*apply)(Ledger *, void *, Error **), void *context, Error **error)
{
    LedgerChange change = {.timeout_us = timeout_us_of(errand->options), .apply = apply, .context = context};
    if (!destination_change(errand->ledger, errand->bridge->config, errand->options->destination, change,
                            error))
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

static bool init_without_data(Errand *errand, Error **error)
{
    errand->request->status = STATUS_GREEN;
    if (!errand_change(errand, record, errand, error))
        return false;
    g_autoptr(Error) failure = NULL;
    for (guint i = 0; failure == NULL && i < errand->feeds->len; i++)
        floor_check(errand->ledger, ((Feed *)errand->feeds->pdata[i])->queue, errand->request->to->pdata[i],
                    &failure);
    return failure == NULL || conclude(errand, &failure, error);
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
    if (spool == NULL || !errand_change(errand, record, errand, error))
        return false;
    g_autofree char *pointer = pointers_text(errand->bridge->config->name, request->to);
    g_autoptr(Error) failure = NULL;
    if (spool_deliver(spool, request->id, pointer, &failure) && errand->options->sink.exec == NULL)
        return true;
    return conclude(errand, &failure, error);
}

static bool carry_out(Errand *errand, Error **error)
{
    if (errand->options->mode == REQUEST_INIT_NO_DATA)
        return init_without_data(errand, error);
    return errand->options->sink.topic ? deliver_to_topic(errand, error) : deliver_spooled(errand, error);
}

bool request_make(const Bridge *bridge, const RequestOptions *options, Request **request, Error **error)
{
    g_auto(Errand) errand = {
        .bridge = bridge,
        .options = options,
        .request = request_new(options->destination, options->target, options->mode, g_get_real_time()),
        .feeds = g_ptr_array_new_with_free_func((GDestroyNotify)feed_free),
        .progress = progress_begin("rows read", 0),
    };
    bool done = plan(&errand, error) && carry_out(&errand, error);
    *request = errand.recorded ? g_steal_pointer(&errand.request) : NULL;
    return done;
}
