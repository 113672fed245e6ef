#include "request/rewind.h"

#include <inttypes.h>

#include "base/calendar.h"
#include "luw/floor.h"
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
    Destination *before;
    Request *request;
    GPtrArray *queues; /* in the order of the request's pointers */
} Rewind;

static void rewind_clear(Rewind *rewind)
{
    g_clear_pointer(&rewind->goal.pointers, g_ptr_array_unref);
    ledger_free(rewind->ledger);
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
    error_set(error, ERROR_USAGE, "\"%s\" is no pointer, TID or time", text);
    return error_hint(error,
                      "give a request's pointer, a TID such as 0:40, or a time such as 2026-03-01T10:00:00Z");
}

/* A time never moves a lane forwards. */
static Pointer *pointer_at_time(const DeltaQueue *queue, int64_t instant_us, const Pointer *booked,
                                Error **error)
{
    g_autoptr(Pointer) pointer = delta_queue_at_time(queue, instant_us, error);
    for (int32_t lane = 0; pointer != NULL && lane < queue->lanes; lane++) {
        Edge edge = pointer_edge(pointer, lane);
        if (edge.luw >= pointer_edge(booked, lane).luw) {
            pointer_set_edge(pointer, lane, pointer_edge(booked, lane));
        } else if (edge.luw > 0 && edge.tid < 0) {
            error_set(error, ERROR_REFUSED, "LUWs of %s from that time may be trimmed away",
                      booked->datasource);
            error_hint(error, "`deltaq show %s` lists those that are left; rewind to a TID",
                       booked->datasource);
            return NULL;
        }
    }
    return g_steal_pointer(&pointer);
}

static Pointer *pointer_of_goal(const Goal *goal, const DeltaQueue *queue, const Pointer *booked,
                                Error **error)
{
    if (goal->pointers != NULL)
        return pointer_copy(pointers_find(goal->pointers, booked->datasource));
    if (!goal->is_tid)
        return pointer_at_time(queue, goal->instant_us, booked, error);
    Edge before, after;
    if (!delta_queue_find(queue, goal->tid, &before, &after, error))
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
    if (!standing_refresh(rewind->before, subscription, queue, error))
        return false;
    if (subscription->status == STATUS_YELLOW && rewind->goal.pointers == NULL) {
        error_set(error, ERROR_REFUSED, "the request %s is yellow, so it is not known what %s has booked",
                  subscription->request, rewind->before->name);
        return error_hint(error, "`deltaq confirm` or `deltaq fail` it first");
    }
    const Pointer *booked = rules_booked(subscription);
    g_autoptr(Pointer) to = pointer_of_goal(&rewind->goal, queue, booked, error);
    if (to == NULL || !delta_queue_check(queue, to, error) || !floor_check(rewind->ledger, queue, to, error))
        return false;
    int64_t skipped = pointer_luws_between(booked, to);
    if (skipped > 0 && !rewind->options->force) {
        error_set(error, ERROR_REFUSED,
                  "that would skip %" PRId64 " of the LUWs of %s that %s has not booked", skipped,
                  to->datasource, rewind->before->name);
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
        error_set(error, ERROR_USAGE, "%s takes several datasources, and a TID belongs to one",
                  options->destination);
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
    error_set(error, ERROR_REFUSED, "%s has no init for what --datasource or the pointer names",
              options->destination);
    return error_hint(error, "`deltaq destination list` shows its datasources");
}

static bool record(Ledger *ledger, void *context, Error **error)
{
    Rewind *rewind = context;
    if (request_exists(ledger, rewind->request->id))
        return true;
    g_autoptr(Destination) present = destination_get(ledger, rewind->before->name, error);
    if (present == NULL || !rules_check_unchanged(rewind->before, present, rewind->request, false, error))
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
    rewind.before = rewind.ledger ? destination_require(rewind.ledger, options->destination, error) : NULL;
    if (rewind.before == NULL || !plan(&rewind, error) || !move_pointers(&rewind, false, error) ||
        !check_floors(&rewind, error))
        return NULL;
    return g_steal_pointer(&rewind.request);
}
