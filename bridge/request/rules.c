#include "request/rules.h"

static bool refuse_group(const Destination *destination, Error **error)
{
    error_raise(error, ERROR_REFUSED, "destination_is_group",
                "{destination} is the consumer group {group}, which takes no requests",
                fact_text("destination", destination->name), fact_text("group", destination->group));
    return error_hint(error, "choose another name for --destination");
}

static void add_range(Request *request, const Pointer *from, const Pointer *to)
{
    g_ptr_array_add(request->from, pointer_copy(from));
    g_ptr_array_add(request->to, pointer_copy(to));
    request->luws += pointer_luws_between(from, to);
}

const Pointer *rules_booked(const Subscription *subscription)
{
    return subscription->status == STATUS_GREEN ? subscription->gottid : subscription->gettid;
}

static bool check_status(const Destination *destination, const Subscription *subscription, bool repeat,
                         Error **error)
{
    const char *id = subscription->request;
    if (subscription->status == STATUS_GREEN || (subscription->status == STATUS_RED && repeat))
        return true;
    error_raise(error, ERROR_REFUSED, "request_not_green",
                "the last request of {destination} for {datasource}, {request}, is {status}",
                fact_text("destination", destination->name),
                fact_text("datasource", subscription->gottid->datasource), fact_text("request", id),
                fact_text("status", request_status_name(subscription->status)));
    if (subscription->status == STATUS_RED)
        return error_hint(
            error,
            "undo whatever was booked of it, then add --repeat to get its data again with all that is newer");
    return error_hint(
        error, "if it was booked, `deltaq confirm %s`; if not, `deltaq fail %s` and then --repeat", id, id);
}

bool rules_plan_delta(const Destination *destination, Request *request, const Pointer *cut,
                      const Pointer *after, bool repeat, Error **error)
{
    if (destination->group != NULL)
        return refuse_group(destination, error);
    const Subscription *subscription = destination_subscription(destination, cut->datasource);
    if (subscription == NULL) {
        error_raise(error, ERROR_REFUSED, "no_init",
                    "the destination {destination} has no init for {datasource}, so it cannot take deltas",
                    fact_text("destination", destination->name), fact_text("datasource", cut->datasource));
        return error_hint(error,
                          "check its name, or start it: `deltaq request %s --destination %s --mode "
                          "init --out FILE`",
                          cut->datasource, destination->name);
    }
    /* A further init has the pointer of the request before it, so no pointer tells whether it was booked. */
    const GPtrArray *inits = subscription->inits;
    bool init_open = inits->len > 1 &&
                     g_str_equal(((const Init *)inits->pdata[inits->len - 1])->id, subscription->request);
    if ((after == NULL || init_open) && !check_status(destination, subscription, repeat, error))
        return false;
    if (subscription->status == STATUS_RED && request->repeats == NULL)
        request->repeats = g_strdup(subscription->request);
    add_range(request, after ? after : rules_booked(subscription), cut);
    return true;
}

bool rules_check_repeat(const Request *request, Error **error)
{
    if (request->repeats != NULL)
        return true;
    error_raise(error, ERROR_REFUSED, "nothing_to_repeat",
                "there is nothing to repeat: the last request of {destination} is green",
                fact_text("destination", request->destination));
    return error_hint(error,
                      "leave --repeat out; or, to get that request's data again, `deltaq fail` it first");
}

static bool check_further_state(const Destination *destination, const Subscription *subscription,
                                const Request *request, const Pointer *after, Error **error)
{
    const char *name = subscription->gottid->datasource;
    if (request->mode == REQUEST_FULL) {
        error_raise(
            error, ERROR_REFUSED, "full_after_init",
            "{destination} takes deltas of {datasource}, which would count a full load's changes again",
            fact_text("destination", destination->name), fact_text("datasource", name));
        return error_hint(error, "use --mode repair, or another destination");
    }
    if (after != NULL && !pointer_same_place(after, subscription->gottid)) {
        error_raise(
            error, ERROR_REFUSED, "further_init_elsewhere",
            "{destination} takes deltas of {datasource} already, so a further init starts at its GOTTID",
            fact_text("destination", destination->name), fact_text("datasource", name));
        return error_hint(error, "leave out --after and --from");
    }
    return check_status(destination, subscription, false, error);
}

bool rules_plan_state(const Destination *destination, Request *request, const Pointer *cut,
                      const Pointer *after, Error **error)
{
    if (destination->group != NULL)
        return refuse_group(destination, error);
    const Subscription *subscription = destination_subscription(destination, cut->datasource);
    if (subscription == NULL && request->mode == REQUEST_REPAIR) {
        error_raise(error, ERROR_REFUSED, "no_init",
                    "{destination} has no init for {datasource}, so there is nothing to repair",
                    fact_text("destination", destination->name), fact_text("datasource", cut->datasource));
        return error_hint(error, "use --mode init, or --mode full");
    }
    if (subscription != NULL && !check_further_state(destination, subscription, request, after, error))
        return false;
    const Pointer *at = subscription ? subscription->gottid : after ? after : cut;
    add_range(request, at, at);
    return true;
}

static bool same_state(const Subscription *a, const Subscription *b, bool any_status)
{
    if (a == NULL || b == NULL)
        return a == b;
    return g_str_equal(a->request, b->request) && (any_status || a->status == b->status);
}

bool rules_check_unchanged(const Destination *planned, const Destination *present, const Request *request,
                           bool any_status, Error **error)
{
    for (guint i = 0; i < request->to->len; i++) {
        const char *name = ((const Pointer *)request->to->pdata[i])->datasource;
        if (g_strcmp0(planned->group, present->group) != 0 ||
            !same_state(destination_subscription(planned, name), destination_subscription(present, name),
                        any_status)) {
            error_raise(error, ERROR_REFUSED, "pointers_moved",
                        "another command moved the pointers of {destination} for {datasource} meanwhile",
                        fact_text("destination", present->name), fact_text("datasource", name));
            return error_hint(error,
                              "this one has delivered nothing more; `deltaq requests` shows the other");
        }
    }
    return true;
}

static void assign(Subscription *subscription, const Subscription *state)
{
    pointer_assign(&subscription->gettid, state->gettid);
    pointer_assign(&subscription->gottid, state->gottid);
    g_free(subscription->request);
    subscription->request = g_strdup(state->request);
    subscription->status = state->status;
}

void rules_apply(Destination *destination, const Request *request)
{
    for (guint i = 0; request->mode != REQUEST_FULL && i < request->to->len; i++) {
        Subscription state = {request->from->pdata[i], request->to->pdata[i], request->id, request->status,
                              NULL};
        Subscription *subscription = destination_subscription(destination, state.gottid->datasource);
        if (subscription == NULL) {
            subscription = subscription_new();
            g_ptr_array_add(destination->subscriptions, subscription);
        } else if (request_is_init(request) || request->mode == REQUEST_REPAIR) {
            state.gettid = subscription->gettid;
        }
        assign(subscription, &state);
        if (request_is_init(request))
            subscription_add_init(subscription, request);
    }
}

void rules_remove_init(Destination *destination, const char *id)
{
    for (guint i = destination->subscriptions->len; i-- > 0;) {
        Subscription *subscription = destination->subscriptions->pdata[i];
        guint inits = subscription->inits->len;
        for (guint k = inits; k-- > 0;) {
            if (g_str_equal(((const Init *)subscription->inits->pdata[k])->id, id))
                g_ptr_array_remove_index(subscription->inits, k);
        }
        /* The request before it was green, or the init would have been refused. */
        if (g_str_equal(subscription->request, id))
            subscription->status = STATUS_GREEN;
        if (inits > 0 && subscription->inits->len == 0)
            g_ptr_array_remove_index(destination->subscriptions, i);
    }
}

static Subscription *subscription_of(const Destination *destination, const Request *request, guint index)
{
    return destination_subscription(destination, ((const Pointer *)request->to->pdata[index])->datasource);
}

static Subscription *subscription_if_newest(const Destination *destination, const Request *request,
                                            guint index)
{
    Subscription *subscription = subscription_of(destination, request, index);
    return subscription != NULL && g_str_equal(subscription->request, request->id) ? subscription : NULL;
}

void rules_undo(Destination *destination, const Destination *before, Request *request)
{
    request->status = STATUS_RED;
    for (guint i = 0; i < request->to->len; i++)
        assign(subscription_of(destination, request, i), subscription_of(before, request, i));
}

bool rules_is_newest(const Destination *destination, const Request *request)
{
    for (guint i = 0; request->mode != REQUEST_FULL && i < request->to->len; i++) {
        if (subscription_if_newest(destination, request, i) == NULL)
            return false;
    }
    return true;
}

bool rules_is_awaited(const Destination *destination, const Request *request)
{
    for (guint i = 0; request->status == STATUS_YELLOW && i < request->to->len; i++) {
        if (subscription_if_newest(destination, request, i) != NULL)
            return true;
    }
    return false;
}

bool rules_settle(Destination *destination, Request *request, RequestStatus status, Error **error)
{
    if (request->mode >= REQUEST_REWIND)
        return error_raise(error, ERROR_REFUSED, "nothing_to_settle",
                           "{request} is a {mode}, which has nothing to confirm or fail",
                           fact_text("request", request->id),
                           fact_text("mode", request_mode_name(request->mode)));
    if (request->status == (int32_t)status && (status == STATUS_RED || rules_is_newest(destination, request)))
        return true;
    if (!rules_is_newest(destination, request) && !rules_is_awaited(destination, request)) {
        error_raise(error, ERROR_REFUSED, "request_not_newest",
                    "{request} is not the newest request of {destination}, so its status stands",
                    fact_text("request", request->id), fact_text("destination", destination->name));
        return error_hint(error,
                          "to get older LUWs again, use `deltaq replay` or `deltaq destination rewind`");
    }
    if (request->status == STATUS_RED) {
        error_raise(error, ERROR_REFUSED, "request_red", "{request} is red, and cannot be confirmed",
                    fact_text("request", request->id));
        return error_hint(
            error,
            "request the delta with --repeat; if it was booked after all, pass its pointer as --after");
    }
    request->status = (int32_t)status;
    /* A repair that failed leaves the deltas where they were: there is nothing of theirs to repeat. */
    for (guint i = 0; request->mode != REQUEST_FULL && i < request->to->len; i++) {
        Subscription *subscription = subscription_if_newest(destination, request, i);
        if (subscription != NULL)
            subscription->status = request->mode == REQUEST_REPAIR ? STATUS_GREEN : (int32_t)status;
    }
    if (status == STATUS_RED && request_is_init(request))
        rules_remove_init(destination, request->id);
    return true;
}
