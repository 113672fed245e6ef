/* Works out what a request is to give: its feeds, their selections, and its range in each delta queue. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "journal/structures.h"
#include "luw/floor.h"
#include "model/selection.h"
#include "request/errand.h"
#include "request/rules.h"
#include "request/settle.h"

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

/* The caller frees it. */
static char *balance_fields(const Datasource *datasource, Error **error)
{
    if (datasource->balance_by.count == 0) {
        error_set(error, ERROR_USAGE, "%s has no `balance_by`, so it has no opening balance",
                  datasource->name);
        error_hint(error, "name the fields that balances are kept by, in the configuration or with --by");
        return NULL;
    }
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < datasource->balance_by.count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? "," : "",
                               structure_field_name(datasource->structure, datasource->balance_by.at[i]));
    return g_string_free(names, false);
}

static bool add_feed(Errand *errand, const Datasource *datasource, Error **error)
{
    ViewOptions view = errand->options->view;
    g_autofree char *balance_by = NULL;
    if (errand->options->mode == REQUEST_OPENING_BALANCE && view.by == NULL) {
        view.by = balance_by = balance_fields(datasource, error);
        if (balance_by == NULL)
            return false;
    }
    Feed *feed = feed_new(datasource, &view, errand->request->id, &errand->progress, error);
    if (feed == NULL)
        return false;
    g_ptr_array_add(errand->feeds, feed);
    return feed_select(feed->chosen, datasource, errand->request->conditions, error);
}

static bool make_feeds(Errand *errand, Error **error)
{
    g_autoptr(GPtrArray) datasources =
        config_datasources_of(errand->bridge->config, errand->options->target, &errand->application, error);
    for (guint i = 0; datasources != NULL && i < datasources->len; i++) {
        if (!add_feed(errand, datasources->pdata[i], error))
            return false;
    }
    return datasources != NULL;
}

/* A delta and a repair keep to the union of the inits; a new init must lie outside it. */
static bool apply_inits(const Errand *errand, Feed *feed, Error **error)
{
    const Subscription *subscription = destination_subscription(errand->planned, feed->datasource->name);
    for (guint i = 0; subscription != NULL && i < subscription->inits->len; i++) {
        const Init *init = subscription->inits->pdata[i];
        if (!feed_select(feed->covered, feed->datasource, init->conditions, error)) {
            error_prefix(error, "the selection of the init %s", init->id);
            return error_hint(error, "`deltaq init delete %s` removes it", init->id);
        }
        if (request_is_init(errand->request) && !errand->recorded &&
            selection_overlaps(feed->covered->pdata[i], feed->chosen->pdata[0])) {
            g_autofree char *text = init_selection_text(init);
            error_set(error, ERROR_REFUSED,
                      "%s has the init %s for %s already, and its selection (%s) overlaps this one",
                      errand->planned->name, init->id, feed->datasource->name, text);
            return error_hint(error, "select other rows, or `deltaq init delete %s` first", init->id);
        }
    }
    if (request_is_init(errand->request))
        g_ptr_array_set_size(feed->covered, 0);
    return true;
}

static bool plan_range(Errand *errand, const DeltaQueue *queue, const Pointer *after, Error **error)
{
    const RequestOptions *options = errand->options;
    g_autoptr(Pointer) earliest =
        options->from_earliest ? floor_earliest(errand->ledger, queue, error) : NULL;
    if (options->from_earliest && earliest == NULL)
        return false;
    after = earliest ? earliest : after;
    if (options->mode == REQUEST_DELTA)
        return rules_plan_delta(errand->planned, errand->request, queue->cut, after, options->repeat, error);
    return rules_plan_state(errand->planned, errand->request, queue->cut, after, error);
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

static bool find_origin(const Errand *errand, Feed *feed, const Pointer *to, Error **error)
{
    /* Under another setup, the rows that a killed init has written would be others. */
    if (origin_find(errand->catalog, errand->application, feed->queue, to, &feed->origin, error) &&
        (!errand->recorded || feed->origin.at_us <= errand->request->started_at_us ||
         error_set(error, ERROR_REFUSED, "the setup of %s has changed since the init began",
                   feed->datasource->name)))
        return true;
    if (errand->recorded && error != NULL && (*error)->kind == ERROR_REFUSED)
        error_hint(error,
                   "the killed init cannot go on: `deltaq fail %s`, and run it again to an empty topic",
                   errand->request->id);
    return false;
}

/* LUWs from before an incompatible change may have other keys or key figures, which no conversion can see. */
static bool check_barrier(const Errand *errand, const Pointer *from, Error **error)
{
    g_autoptr(Pointer) barrier =
        structures_barrier(errand->catalog, errand->application, from->datasource, error);
    if (barrier == NULL || pointer_luws_between(from, barrier) == 0)
        return barrier != NULL;
    error_set(error, ERROR_REFUSED,
              "that would give LUWs of %s from before its incompatible change of structure",
              from->datasource);
    return error_hint(error, "start the destination afresh, with a new setup and --mode init");
}

static bool plan_feed(Errand *errand, guint index, const GPtrArray *after_all, Error **error)
{
    Feed *feed = errand->feeds->pdata[index];
    const Request *request = errand->request;
    const Pointer *after = after_all ? pointers_find(after_all, feed->datasource->name) : NULL;
    if (after_all != NULL && after == NULL) {
        error_set(error, ERROR_REFUSED, "the pointer is foreign: it is not for %s", feed->datasource->name);
        return error_hint(error, "pass the pointer of a request for the same datasource or application");
    }
    return apply_inits(errand, feed, error) &&
           (errand->recorded || plan_range(errand, feed->queue, after, error)) &&
           delta_queue_check(feed->queue, request->from->pdata[index], error) &&
           check_barrier(errand, request->from->pdata[index], error) &&
           (after == NULL || request->mode != REQUEST_DELTA || check_given(errand, after, error)) &&
           (!request_folds(request) || find_origin(errand, feed, request->to->pdata[index], error));
}

static bool read_destination(Errand *errand, Error **error)
{
    destination_free(errand->planned);
    errand->planned = destination_get(errand->ledger, errand->options->destination, error);
    return errand->planned != NULL;
}

static bool runner_is_dead(const char *runner)
{
    g_autofree char *here = g_strconcat(g_get_host_name(), ":", NULL);
    if (!g_str_has_prefix(runner, here))
        return false;
    pid_t pid = (pid_t)g_ascii_strtoll(runner + strlen(here), NULL, 10);
    return pid == getpid() || (kill(pid, 0) != 0 && errno == ESRCH);
}

/* An init that was killed is simply run again. To a topic it goes on after the rows that are there; otherwise
 * it is failed first, provided that its process is known to be gone. */
static bool take_over_killed_init(Errand *errand, Error **error)
{
    const Feed *first = errand->feeds->pdata[0];
    const Subscription *subscription = destination_subscription(errand->planned, first->datasource->name);
    if (!request_is_init(errand->request) || errand->options->dry_run || subscription == NULL ||
        subscription->status != STATUS_YELLOW)
        return true;
    g_autoptr(Request) killed = request_get(errand->ledger, subscription->request, error);
    if (killed == NULL || killed->runner == NULL || !g_str_equal(killed->call, errand->request->call))
        return killed != NULL;
    if (errand->options->sink.topic != NULL) {
        request_free(errand->request);
        errand->request = g_steal_pointer(&killed);
        errand->recorded = true;
        g_ptr_array_set_size(errand->feeds, 0);
        return make_feeds(errand, error);
    }
    if (!runner_is_dead(killed->runner))
        return true;
    return request_settle_in(errand->ledger, errand->bridge->config, &killed, STATUS_RED,
                             "it was killed, and run again", false, error) &&
           ledger_refresh(errand->ledger, error) && read_destination(errand, error);
}

/* A real request first ends any transaction that a killed one has left open. */
static bool open_ledgers(Errand *errand, Error **error)
{
    const RequestOptions *options = errand->options;
    errand->catalog = catalog_open(errand->bridge, error);
    if (errand->catalog == NULL)
        return false;
    errand->ledger = options->dry_run ? requests_open(errand->bridge, error)
                                      : requests_open_for(errand->bridge, options->destination,
                                                          errand_timeout_us(errand), error);
    return errand->ledger != NULL && read_destination(errand, error);
}

/* The ledgers are read before the cut is taken, so that no pointer in them lies beyond the cut. */
bool errand_plan(Errand *errand, Error **error)
{
    const RequestOptions *options = errand->options;
    if (!destination_check_name(options->destination, error) || !make_feeds(errand, error))
        return false;
    g_autoptr(GPtrArray) after =
        options->after ? pointers_parse(errand->bridge->config->name, options->after, error) : NULL;
    if (options->after != NULL && after == NULL)
        return false;
    if (!open_ledgers(errand, error) || !take_over_killed_init(errand, error) ||
        !errand_take_cut(errand, error))
        return false;
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (!plan_feed(errand, i, after, error))
            return false;
    }
    return !options->repeat || after != NULL || rules_check_repeat(errand->request, error);
}
