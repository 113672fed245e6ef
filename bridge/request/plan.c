/* Works out what a request is to give: its feeds, their selections, and its range in each delta queue. */
#include "journal/structures.h"
#include "journal/watch.h"
#include "luw/floor.h"
#include "model/selection.h"
#include "request/errand.h"
#include "request/further_inits.h"
#include "request/rules.h"
#include "setup/coverage.h"

/* A follower keeps its barrier: a new one takes its subscription away, which ends it. */
static bool move_feed(const Errand *errand, Feed *feed, const GPtrArray *checkpoints, Error **error)
{
    g_autoptr(DeltaQueue) earlier = g_steal_pointer(&feed->queue);
    feed->queue = delta_queue_at(errand->bridge, feed->datasource, checkpoints, error);
    if (feed->queue == NULL)
        return false;
    if (earlier == NULL)
        return delta_queue_read_barrier(feed->queue, errand->catalog, error);
    delta_queue_set_barrier(feed->queue, earlier->barrier);
    /* Between two cuts the topic may have been made again, and the loss accepted. */
    bool replaced = topic_ids_differ(earlier->cut->topic_id, feed->queue->cut->topic_id);
    for (int32_t lane = 0; lane < earlier->lanes; lane++)
        replaced |= pointer_edge(feed->queue->cut, lane).end < pointer_edge(earlier->cut, lane).end;
    return !replaced || delta_queue_check(feed->queue, earlier->cut, error);
}

/* A version is recorded before any LUW has its rows, so this must follow the reading of the cut. */
static bool check_version(const Errand *errand, Error **error)
{
    const VersionCounts *agreed = errand->options->agreed;
    if (agreed == NULL)
        return true;
    VersionCounts now;
    if (!ledger_refresh(errand->catalog, error) ||
        !structures_count(errand->catalog, errand->application->name, &now, error))
        return false;
    if (now.versions == agreed->versions)
        return true;
    return error_raise(error, ERROR_REFUSED, CODE_CATALOG_CHANGED, "{application} has version {version} now",
                       fact_text("application", errand->application->name),
                       fact_number("version", now.versions));
}

bool errand_take_cut(Errand *errand, Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(errand->bridge, errand->application, error);
    if (checkpoints == NULL || !check_version(errand, error))
        return false;
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (!move_feed(errand, errand->feeds->pdata[i], checkpoints, error))
            return false;
    }
    return true;
}

/* The caller frees it. */
static char *balance_fields(const Datasource *datasource, Error **error)
{
    if (datasource->balance_by.count == 0) {
        error_raise(error, ERROR_USAGE, "no_balance",
                    "{datasource} has no `balance_by`, so it has no opening balance",
                    fact_text("datasource", datasource->name));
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
            error_raise(error, ERROR_REFUSED, "init_overlaps",
                        "{destination} has the init {init} for {datasource} already, and its selection "
                        "({selection}) overlaps this one",
                        fact_text("destination", errand->planned->name), fact_text("init", init->id),
                        fact_text("datasource", feed->datasource->name), fact_text("selection", text));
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
    g_autoptr(Pointer) earliest = NULL;
    if (options->from_earliest) {
        if (!coverage_check_luws(errand->ledger, errand->catalog, queue, error))
            return false;
        earliest = floor_earliest(errand->ledger, queue, error);
        if (earliest == NULL)
            return false;
        after = earliest;
    }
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
    error_raise(error, ERROR_REFUSED, "pointer_not_given",
                "the pointer is foreign: {destination} was never given {datasource} up to there",
                fact_text("destination", errand->planned->name), fact_text("datasource", after->datasource));
    return error_hint(error, "to skip those LUWs on purpose, use `deltaq destination rewind --force`");
}

static bool find_origin(const Errand *errand, Feed *feed, const Pointer *to, Error **error)
{
    if (!origin_find(errand->catalog, errand->application, feed->queue, to, &feed->origin, error))
        return false;
    /* Under another setup, the rows that a killed request has written would be others. */
    if (!errand->recorded || feed->origin.at_us <= errand->request->started_at_us)
        return true;
    return error_raise(error, ERROR_REFUSED, "setup_changed",
                       "the setup of {datasource} has changed since the request began",
                       fact_text("datasource", feed->datasource->name));
}

/* Trimming keeps all after a destination's GETTID, even where the floor has passed it. Any other start must
 * not be below the floor; and a first init that was killed may never have got to check its own. */
static bool check_floor(const Errand *errand, const Feed *feed, const Pointer *from, bool chosen,
                        Error **error)
{
    const Subscription *subscription = destination_subscription(errand->planned, from->datasource);
    bool unchecked = chosen;
    if (errand->recorded)
        unchecked = request_is_init(errand->request) && subscription != NULL && subscription->inits->len == 1;
    else if (subscription != NULL)
        unchecked = pointer_luws_between(from, subscription->gettid) > 0;
    return !unchecked || floor_admits(errand->ledger, feed->queue, from, error);
}

static bool check_range(const Errand *errand, guint index, const Pointer *after, Error **error)
{
    Feed *feed = errand->feeds->pdata[index];
    const Request *request = errand->request;
    const Pointer *from = request->from->pdata[index];
    if (!delta_queue_check(feed->queue, from, error) ||
        !check_floor(errand, feed, from, after != NULL, error))
        return false;
    if (after != NULL && request->mode == REQUEST_DELTA)
        return check_given(errand, after, error) &&
               further_inits_check(errand->ledger, errand->planned, after, error);
    return !request_folds(request) || find_origin(errand, feed, request->to->pdata[index], error);
}

static bool plan_feed(Errand *errand, guint index, const GPtrArray *after_all, Error **error)
{
    Feed *feed = errand->feeds->pdata[index];
    const Pointer *after = after_all ? pointers_find(after_all, feed->datasource->name) : NULL;
    if (after_all != NULL && after == NULL) {
        error_raise(error, ERROR_REFUSED, "pointer_of_other_datasource",
                    "the pointer is foreign: it is not for {datasource}",
                    fact_text("datasource", feed->datasource->name));
        return error_hint(error, "pass the pointer of a request for the same datasource or application");
    }
    if (!apply_inits(errand, feed, error))
        return false;
    if (!errand->recorded && !plan_range(errand, feed->queue, after, error))
        return false;
    if (check_range(errand, index, after, error))
        return true;
    if (errand->recorded && error != NULL && (*error)->kind == ERROR_REFUSED)
        errand_hint_afresh(errand, error);
    return false;
}

static bool read_destination(Errand *errand, Error **error)
{
    destination_free(errand->planned);
    errand->planned = destination_get(errand->ledger, errand->options->destination, error);
    return errand->planned != NULL;
}

static bool take_over_killed(Errand *errand, Error **error)
{
    if (!errand_take_over(errand, error))
        return false;
    if (!errand->recorded)
        return read_destination(errand, error);
    /* The rows name the request, which is now the killed one. */
    g_ptr_array_set_size(errand->feeds, 0);
    return make_feeds(errand, error);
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

/* Between a follower and its successor, nobody else may have moved the pointers. And a file that equals no
 * version would pass for a change that drops what the new version has added. */
static bool check_succession(const Errand *errand, Error **error)
{
    const Request *predecessor = errand->options->predecessor;
    if (predecessor == NULL)
        return true;
    if (!rules_is_newest(errand->planned, predecessor))
        return errand_refuse_taken_over(predecessor, error);
    return structures_require_newest(errand->catalog, errand->application, error);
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
    if (!open_ledgers(errand, error) || !take_over_killed(errand, error) || !errand_take_cut(errand, error))
        return false;
    if (!check_succession(errand, error))
        return false;
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (!plan_feed(errand, i, after, error))
            return false;
    }
    return !options->repeat || after != NULL || rules_check_repeat(errand->request, error);
}
