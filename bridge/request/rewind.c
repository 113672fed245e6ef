#include "request/rewind.h"

#include "base/calendar.h"
#include "journal/structures.h"
#include "luw/floor.h"
#include "luw/floor_time.h"
#include "request/further_inits.h"
#include "request/rules.h"
#include "request/standing.h"

/* Exactly one of these is given. */
typedef struct {
    GPtrArray *pointers;
    Tid tid;
    bool is_tid;
    int64_t instant_us;
} Goal;

typedef struct {
    const Bridge *bridge;
    const RewindOptions *options;
    Goal goal;
    Ledger *ledger;
    Ledger *catalog;
    Destination *before;
    Request *request;
    GPtrArray *queues; /* in the order of the request's pointers */
} Rewind;

static void rewind_clear(Rewind *rewind)
{
    g_clear_pointer(&rewind->goal.pointers, g_ptr_array_unref);
    ledger_free(rewind->ledger);
    ledger_free(rewind->catalog);
    destination_free(rewind->before);
    request_free(rewind->request);
    g_ptr_array_unref(rewind->queues);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rewind, rewind_clear)

static bool parse_goal(const char *bridge, const char *text, Goal *goal, Error **error)
{

    if (pointers_text_like(text))
        return (goal->pointers = pointers_parse(bridge, text, error)) != NULL;

    goal->is_tid = tid_parse(text, &goal->tid, NULL);
    if (goal->is_tid || calendar_parse_instant(text, &goal->instant_us))
        return true;
    error_raise(error, ERROR_USAGE, "invalid_position", "\"{value}\" is no pointer, TID or time",
                fact_text("value", text));
    return error_hint(error,
                      "give a request's pointer, a TID such as 0:40, or a time such as 2026-03-01T10:00:00Z");
}

/* A time never moves a lane forwards. */
static Pointer *pointer_at_time(const Rewind *rewind, const DeltaQueue *queue, const Pointer *booked,
                                Error **error)
{
    g_autoptr(Pointer) found = floor_time_find(rewind->ledger, queue, rewind->goal.instant_us, error);
    if (found == NULL)
        return NULL;
    Pointer *pointer = pointer_copy(booked);
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        Edge at_time = pointer_edge(found, lane), at_present = pointer_edge(booked, lane);
        pointer_set_edge(pointer, lane, at_time.luw < at_present.luw ? at_time : at_present);
    }
    return pointer;
}

/* How many lanes there were when this one began. */
static bool count_lanes_at_start(const DeltaQueue *queue, int32_t lane, int32_t *lanes, Error **error)
{
    const Application *application = NULL;
    config_datasource(queue->bridge->config, queue->datasource->name, &application, NULL);
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(queue->bridge, application, error);
    if (checkpoints == NULL)
        return false;
    const GPtrArray *earlier = ((const Checkpoint *)checkpoints->pdata[0])->earlier_lanes;
    *lanes = queue->lanes;
    for (guint i = 0; i < earlier->len; i++) {
        int32_t count = *(const int32_t *)earlier->pdata[i];
        if (count > lane)
            *lanes = MIN(*lanes, count);
    }
    return true;
}

/* A TID moves one lane only. Documents that have gone to an added lane since would get their older rows
 * again, but not their newer ones. Such a lane is one that had published nothing before the TID's LUW. */
static bool check_no_growth_since(const DeltaQueue *queue, Tid tid, Edge after, const Pointer *booked,
                                  Error **error)
{
    int32_t first_added;
    if (!count_lanes_at_start(queue, tid.lane, &first_added, error))
        return false;
    if (first_added == queue->lanes)
        return true;
    int64_t published_us;
    if (!delta_queue_time_before(queue, tid.lane, after, &published_us, error))
        return false;
    g_autoptr(Pointer) then = delta_queue_at_time(queue, published_us, error);
    if (then == NULL)
        return false;
    for (int32_t lane = first_added; lane < queue->lanes; lane++) {
        if (pointer_edge(then, lane).luw > 0 || pointer_edge(booked, lane).luw == 0)
            continue;
        error_raise(
            error, ERROR_REFUSED, "rewind_across_growth",
            "lane {added} has begun since that LUW of lane {lane}, and documents that moved there would "
            "end at their older rows",
            fact_number("added", lane), fact_number("lane", tid.lane));
        return error_hint(error, "rewind to a pointer or a time, which moves all lanes; or add --force");
    }
    return true;
}

static Pointer *pointer_of_goal(const Rewind *rewind, const DeltaQueue *queue, const Pointer *booked,
                                Error **error)
{
    const Goal *goal = &rewind->goal;
    if (goal->pointers != NULL)
        return pointer_copy(pointers_find(goal->pointers, booked->datasource));
    if (!goal->is_tid)
        return pointer_at_time(rewind, queue, booked, error);
    Edge before, after;
    if (!delta_queue_find(queue, goal->tid, &before, &after, error))
        return NULL;
    bool goes_back = before.luw < pointer_edge(booked, goal->tid.lane).luw;
    if (goes_back && !rewind->options->force &&
        !check_no_growth_since(queue, goal->tid, after, booked, error))
        return NULL;
    Pointer *pointer = pointer_copy(booked);
    pointer_set_edge(pointer, goal->tid.lane, before);
    return pointer;
}

static bool plan_subscription(Rewind *rewind, Subscription *subscription, Error **error)
{
    DeltaQueue *queue = delta_queue_open(rewind->bridge, subscription->gottid->datasource, error);
    if (queue == NULL)
        return false;
    g_ptr_array_add(rewind->queues, queue);
    if (!delta_queue_read_barrier(queue, rewind->catalog, error) ||
        !standing_refresh(rewind->before, subscription, queue, error))
        return false;
    if (subscription->status == STATUS_YELLOW && rewind->goal.pointers == NULL) {
        error_raise(error, ERROR_REFUSED, "request_yellow",
                    "the request {request} is yellow, so it is not known what {destination} has booked",
                    fact_text("request", subscription->request),
                    fact_text("destination", rewind->before->name));
        return error_hint(error, "`deltaq confirm` or `deltaq fail` it first");
    }
    const Pointer *booked = rules_booked(subscription);
    g_autoptr(Pointer) to = pointer_of_goal(rewind, queue, booked, error);
    if (to == NULL || !delta_queue_check(queue, to, error) || !floor_check(rewind->ledger, queue, to, error))
        return false;
    if (!rewind->options->force && !further_inits_check(rewind->ledger, rewind->before, to, error))
        return false;
    int64_t skipped = pointer_luws_between(booked, to);
    if (skipped > 0 && !rewind->options->force) {
        error_raise(error, ERROR_REFUSED, "rewind_skips",
                    "that would skip {luws} of the LUWs of {datasource} that {destination} has not booked",
                    fact_number("luws", skipped), fact_text("datasource", to->datasource),
                    fact_text("destination", rewind->before->name));
        return error_hint(error, "add --force if it is never to get them");
    }
    g_ptr_array_add(rewind->request->from, pointer_copy(to));
    g_ptr_array_add(rewind->request->to, pointer_copy(to));
    return true;
}

static bool plan(Rewind *rewind, Error **error)
{
    const RewindOptions *options = rewind->options;
    const GPtrArray *subscriptions = rewind->before->subscriptions;
    if (rewind->goal.is_tid && options->datasource == NULL && subscriptions->len > 1) {
        error_raise(error, ERROR_USAGE, "tid_ambiguous",
                    "{destination} takes several datasources, and a TID belongs to one",
                    fact_text("destination", options->destination));
        return error_hint(error, "add --datasource, or rewind to a pointer or a time");
    }
    for (guint i = 0; i < subscriptions->len; i++) {
        Subscription *subscription = subscriptions->pdata[i];
        const char *name = subscription->gottid->datasource;
        bool chosen = (options->datasource == NULL || g_str_equal(options->datasource, name)) &&
                      (rewind->goal.pointers == NULL || pointers_find(rewind->goal.pointers, name) != NULL);
        if (chosen && !plan_subscription(rewind, subscription, error))
            return false;
    }
    if (rewind->queues->len > 0)
        return true;
    error_raise(error, ERROR_REFUSED, "no_init",
                "{destination} has no init for what --datasource or the pointer names",
                fact_text("destination", options->destination));
    return error_hint(error, "`deltaq destination list` shows its datasources");
}

static bool record(Ledger *ledger, void *context, Error **error)
{
    Rewind *rewind = context;
    if (request_exists(ledger, rewind->request->id))
        return true;
    g_autoptr(Destination) present = destination_get(ledger, rewind->before->name, error);
    bool any_status = rewind->before->group != NULL; /* a group's only says what was seen of its offsets */
    if (present == NULL ||
        !rules_check_unchanged(rewind->before, present, rewind->request, any_status, error))
        return false;
    rules_apply(present, rewind->request);
    return destination_put(ledger, present, rewind->request, error);
}

static bool record_undone(Ledger *ledger, void *context, Error **error)
{
    Rewind *rewind = context;
    g_autoptr(Destination) present = destination_get(ledger, rewind->before->name, error);
    if (present == NULL || !rules_is_newest(present, rewind->request))
        return present != NULL;
    rules_undo(present, rewind->before, rewind->request);
    return destination_put(ledger, present, rewind->request, error);
}

static bool move_pointers(Rewind *rewind, bool back_again, Error **error)
{
    for (guint i = 0; rewind->before->group != NULL && i < rewind->queues->len; i++) {
        const Pointer *to = rewind->request->to->pdata[i];
        if (back_again)
            to = destination_subscription(rewind->before, to->datasource)->gottid;
        if (!standing_move_group(rewind->before, rewind->queues->pdata[i], to, error))
            return false;
    }
    return destination_change(rewind->ledger, rewind->bridge->config, rewind->before->name,
                              back_again ? record_undone : record, rewind, error);
}

/* A trim that began since the plan may have missed the new pointers, but then it shows in the floor. */
static bool check_floors(Rewind *rewind, Error **error)
{
    for (guint i = 0; i < rewind->queues->len; i++) {
        g_autoptr(Error) failure = NULL;
        if (!floor_check(rewind->ledger, rewind->queues->pdata[i], rewind->request->to->pdata[i], &failure)) {
            rewind->request->error = g_strdup(failure->message);
            move_pointers(rewind, true, NULL);
            return error_pass(error, &failure);
        }
    }
    return true;
}

Request *destination_rewind(const Bridge *bridge, const RewindOptions *options, Error **error)
{
    const char *target = options->datasource ? options->datasource : "";
    g_auto(Rewind) rewind = {
        .bridge = bridge,
        .options = options,
        .request = request_new(options->destination, target, REQUEST_REWIND, g_get_real_time()),
        .queues = g_ptr_array_new_with_free_func((GDestroyNotify)delta_queue_free),
    };
    rewind.request->status = STATUS_GREEN;
    if (!parse_goal(bridge->config->name, options->to, &rewind.goal, error))
        return NULL;
    rewind.ledger = requests_open(bridge, error);
    rewind.catalog = rewind.ledger ? catalog_open(bridge, error) : NULL;
    rewind.before = rewind.catalog ? destination_require(rewind.ledger, options->destination, error) : NULL;
    if (rewind.before == NULL || !plan(&rewind, error) || !move_pointers(&rewind, false, error) ||
        !check_floors(&rewind, error))
        return NULL;
    return g_steal_pointer(&rewind.request);
}
