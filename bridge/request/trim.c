#include "request/trim.h"

#include "journal/event.h"
#include "luw/floor.h"
#include "luw/floor_time.h"
#include "request/rules.h"
#include "request/standing.h"
#include "setup/coverage.h"
#include "setup/generation.h"

typedef struct {
    const TrimOptions *options;
    Ledger *requests;
    Ledger *catalog;
    DeltaQueue *queue;
    Pointer *earliest;
    Pointer *aged;   /* all before it is old enough */
    Pointer *target; /* and nobody needs what is before this */
    json_t *held_by;
    int64_t refresh_frees;
} Trim;

static void trim_clear(Trim *trim)
{
    delta_queue_free(trim->queue);
    pointer_free(trim->earliest);
    pointer_free(trim->aged);
    pointer_free(trim->target);
    json_decref(trim->held_by);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trim, trim_clear)

/* Of the first LUW after the edge; `package` gets a copy without its contents. */
static bool peek_after(const DeltaQueue *queue, int32_t lane, Edge edge, Package *package, Error **error)
{
    g_autoptr(LuwReader) luws = delta_queue_read(queue, lane, edge, pointer_edge(queue->cut, lane));
    const Package *first;
    if (!luw_reader_next(luws, &first, error))
        return false;
    *package = first ? (Package){.offset = first->offset, .published_at_us = first->published_at_us}
                     : (Package){.offset = -1, .published_at_us = INSTANT_NEVER};
    return true;
}

/* Keeps all after `pointer`. `destination` is NULL unless the reason is one. */
static bool hold(Trim *trim, const Pointer *pointer, const char *reason, const char *destination,
                 Error **error)
{
    int64_t luws = 0, since_us = INSTANT_NEVER;
    for (int32_t lane = 0; lane < trim->queue->lanes; lane++) {
        Edge edge = pointer_edge(pointer, lane);
        if (edge.luw <= pointer_edge(trim->earliest, lane).luw)
            edge = pointer_edge(trim->earliest, lane);
        if (edge.luw < pointer_edge(trim->target, lane).luw)
            pointer_set_edge(trim->target, lane, edge);
        if (edge.luw >= pointer_edge(trim->aged, lane).luw)
            continue;
        Package first;
        if (!peek_after(trim->queue, lane, edge, &first, error))
            return false;
        luws += pointer_edge(trim->aged, lane).luw - edge.luw;
        since_us = MIN(since_us, first.published_at_us);
    }
    if (luws > 0) {
        json_array_append_new(trim->held_by,
                              json_pack("{ss ss? sI so}", "reason", reason, "destination", destination,
                                        "luws", (json_int_t)luws, "since", instant_json(since_us)));
    }
    return true;
}

static bool hold_for_destination(Trim *trim, const Destination *destination, Error **error)
{
    Subscription *subscription = destination_subscription(destination, trim->queue->datasource->name);
    if (subscription == NULL)
        return true;
    bool seen = trim->options->dry_run
                    ? standing_refresh(destination, subscription, trim->queue, error)
                    : standing_keep(trim->requests, destination, subscription, trim->queue, error);
    if (!seen)
        return false;
    /* A pointer into an earlier topic of this name says nothing about what was read of this one. */
    bool foreign = topic_ids_differ(subscription->gettid->topic_id, trim->queue->cut->topic_id);
    size_t holds = json_array_size(trim->held_by);
    if (!hold(trim, foreign ? trim->earliest : subscription->gettid, "destination", destination->name, error))
        return false;
    /* One that has booked all keeps only its last request, which could still be failed. */
    bool behind = foreign || pointer_luws_between(rules_booked(subscription), trim->aged) > 0;
    if (json_array_size(trim->held_by) > holds)
        json_object_set_new(json_array_get(trim->held_by, holds), "behind", json_boolean(behind));
    return true;
}

static bool hold_for_setup(Trim *trim, Error **error)
{
    const char *name = trim->queue->datasource->name;
    const Application *application;
    config_datasource(trim->queue->bridge->config, name, &application, NULL);
    g_autoptr(Setup) setup = setup_get_fresh(trim->catalog, application, error);
    if (setup == NULL)
        return false;
    const Pointer *begun = pointers_find(setup->open.cut, name);
    const Pointer *cut = pointers_find(setup->current.cut, name);
    if (begun != NULL && !hold(trim, begun, "unfinished_setup", NULL, error))
        return false;
    g_autoptr(Pointer) otherwise = pointer_copy(trim->target);
    bool held = cut ? hold(trim, cut, "setup", NULL, error)
                    : trim->options->force || hold(trim, trim->earliest, "init", NULL, error);
    trim->refresh_frees = pointer_luws_between(trim->target, otherwise);
    return held;
}

/* Lowers the target to every pointer that is in the ledgers now. */
static bool hold_for_all(Trim *trim, Error **error)
{
    json_array_clear(trim->held_by);
    g_autoptr(GPtrArray) destinations =
        ledger_refresh(trim->requests, error) ? destination_list(trim->requests, error) : NULL;
    if (destinations == NULL)
        return false;
    for (guint i = 0; i < destinations->len; i++) {
        if (!hold_for_destination(trim, destinations->pdata[i], error))
            return false;
    }
    return hold_for_setup(trim, error);
}

static bool raise_floor(Ledger *requests, void *context, Error **error)
{
    const Trim *trim = context;
    g_autoptr(Pointer) floor = floor_get(requests, trim->queue, error);
    if (floor == NULL)
        return false;
    pointer_raise(floor, trim->target);
    return floor_time_raise(requests, trim->queue, trim->target, trim->options->before_us, error) &&
           floor_put(requests, floor, error);
}

static bool delete_luws(Trim *trim, Error **error)
{
    const DeltaQueue *queue = trim->queue;
    g_autofree char *id = g_strdup_printf("%s.trim.%s", queue->bridge->config->name, queue->datasource->name);
    if (!ledger_change(trim->requests, &(LedgerChange){id, LEDGER_TIMEOUT_US, raise_floor, trim}, error) ||
        !hold_for_all(trim, error))
        return false;
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        Edge edge = pointer_edge(trim->target, lane);
        if (edge.luw > pointer_edge(trim->earliest, lane).luw &&
            !kafka_delete_before(queue->bridge->kafka, queue->topic, lane, edge.end, error))
            return false;
    }
    return true;
}

static json_t *report(const Trim *trim, Error **error)
{
    json_t *first_tids = json_array();
    json_t *result =
        json_pack("{ss sI so sO sI}", "datasource", trim->queue->datasource->name, "luws",
                  (json_int_t)pointer_luws_between(trim->earliest, trim->target), "first_tid", first_tids,
                  "held_by", trim->held_by, "refresh_frees", (json_int_t)trim->refresh_frees);
    for (int32_t lane = 0; lane < trim->queue->lanes; lane++) {
        Package first;
        if (!peek_after(trim->queue, lane, pointer_edge(trim->target, lane), &first, error)) {
            json_decref(result);
            return NULL;
        }
        json_array_append_new(first_tids,
                              first.offset < 0 ? json_null() : json_sprintf(TID_FORMAT, lane, first.offset));
    }
    return result;
}

/* After a loss, what is left may be all that can mend it. Only where there is no setup does `force` give up
 * history; `lost` then says that the floor must rise over what is gone already. */
static bool check_coverage(const Trim *trim, bool *lost, Error **error)
{
    g_autoptr(Error) failure = NULL;
    *lost = !coverage_check(trim->requests, trim->catalog, trim->queue, &failure);
    if (!*lost)
        return true;
    bool has_setup = json_integer_value(json_object_get(failure->facts, "generation")) > 0;
    if (trim->options->force && error_is(failure, CODE_LUWS_LOST) && !has_setup)
        return true;
    return error_pass(error, &failure);
}

json_t *trim_datasource(const Bridge *bridge, Ledger *requests, Ledger *catalog, const Datasource *datasource,
                        const TrimOptions *options, Error **error)
{
    g_auto(Trim) trim = {
        .options = options,
        .requests = requests,
        .catalog = catalog,
        .queue = delta_queue_open(bridge, datasource->name, error),
        .held_by = json_array(),
    };
    bool lost;
    if (trim.queue == NULL || !check_coverage(&trim, &lost, error) ||
        !delta_queue_read_barrier(trim.queue, catalog, error))
        return NULL;
    trim.earliest = delta_queue_earliest(trim.queue, error);
    trim.aged = trim.earliest ? delta_queue_at_time(trim.queue, options->before_us, error) : NULL;
    if (trim.aged == NULL)
        return NULL;
    trim.target = pointer_copy(trim.aged);
    if (!hold_for_all(&trim, error))
        return NULL;
    bool moves_floor = lost || pointer_luws_between(trim.earliest, trim.target) > 0;
    if (moves_floor && !options->dry_run && !delete_luws(&trim, error))
        return NULL;
    return report(&trim, error);
}

char *trim_hold_text(const char *datasource, const json_t *hold)
{
    const char *destination = event_text(hold, "destination");
    g_autofree char *what = g_strdup_printf("%" JSON_INTEGER_FORMAT " of the old LUWs of %s, from %s on",
                                            json_integer_value(json_object_get(hold, "luws")), datasource,
                                            event_text(hold, "since"));
    if (g_str_equal(event_text(hold, "reason"), "unfinished_setup"))
        return g_strdup_printf("an unfinished setup needs %s; finish or delete it", what);
    if (destination == NULL)
        return g_strdup_printf("an init would need %s; `deltaq setup refresh` frees them", what);
    if (json_is_false(json_object_get(hold, "behind")))
        return g_strdup_printf("%s could still fail its last request, which has %s", destination, what);
    return g_strdup_printf("the destination %s holds back %s; load it, or `deltaq destination delete %s`",
                           destination, what, destination);
}
