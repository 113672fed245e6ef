/* A request for a state that was killed is simply run again. To a topic it goes on after the rows that are
 * there; otherwise it is failed first, provided that its process is known to be gone. */
#include "request/errand.h"
#include "request/settle.h"

/* A full load moves no pointer, so only the history knows it. `found` stays NULL if there is none. */
static bool find_newest_alike(const Errand *errand, Request **found, Error **error)
{
    const GPtrArray *ids = errand->planned->requests;
    for (guint i = ids->len; *found == NULL && i-- > 0;) {
        g_autoptr(Request) earlier = request_get(errand->ledger, ids->pdata[i], error);
        if (earlier == NULL)
            return false;
        if (g_str_equal(earlier->call, errand->request->call))
            *found = g_steal_pointer(&earlier);
    }
    return true;
}

static bool takes_deltas(const Errand *errand)
{
    for (guint i = 0; i < errand->feeds->len; i++) {
        const Feed *feed = errand->feeds->pdata[i];
        if (destination_subscription(errand->planned, feed->datasource->name) != NULL)
            return true;
    }
    return false;
}

/* The request that this one would follow, if any. */
static bool find_predecessor(const Errand *errand, Request **found, Error **error)
{
    /* The plan refuses a full load for a destination that takes deltas, so none may go on there either. */
    if (errand->request->mode == REQUEST_FULL)
        return takes_deltas(errand) || find_newest_alike(errand, found, error);
    const Feed *first = errand->feeds->pdata[0];
    const Subscription *subscription = destination_subscription(errand->planned, first->datasource->name);
    if (subscription == NULL || subscription->status != STATUS_YELLOW)
        return true;
    *found = request_get(errand->ledger, subscription->request, error);
    return *found != NULL;
}

/* A file that was delivered is yellow too, until it is confirmed. */
static bool is_unfinished(const Errand *errand, const Request *earlier)
{
    return earlier->status == STATUS_YELLOW && g_str_equal(earlier->call, errand->request->call) &&
           (earlier->runner != NULL || errand->options->sink.topic != NULL);
}

static bool refuse_rival(const Request *rival, RunnerState state, Error **error)
{
    Fact mode = fact_text("mode", request_mode_name(rival->mode)), id = fact_text("request", rival->id);
    Fact runner = fact_text("runner", runner_name(rival->runner));
    if (state == RUNNER_LIVES) {
        error_raise(
            error, ERROR_REFUSED, "request_running",
            "this overlaps the {mode} {request}, which is yellow: {runner}, or its loader, still runs", mode,
            id, runner);
        return error_hint(error, "wait for it; or end it and its loader, and call this again");
    }
    error_raise(error, ERROR_REFUSED, "request_may_be_running",
                "this overlaps the {mode} {request}, which is yellow: whether {runner} still runs cannot be "
                "seen from here",
                mode, id, runner);
    return error_hint(error, "if it has ended, undo what it booked, `deltaq fail %s`, and call this again",
                      rival->id);
}

static bool has_same_datasources(const Errand *errand, const Request *killed)
{
    bool same = killed->to->len == errand->feeds->len;
    for (guint i = 0; same && i < killed->to->len; i++) {
        const Feed *feed = errand->feeds->pdata[i];
        same = g_str_equal(((const Pointer *)killed->to->pdata[i])->datasource, feed->datasource->name);
    }
    return same;
}

bool errand_refuse_other_rows(const Errand *errand, Error **error)
{
    error_raise(error, ERROR_REFUSED, "rows_changed",
                "the rows are no longer those with which the {mode} {request} began, as after a change of "
                "the setup, a structure or a selection",
                fact_text("mode", request_mode_name(errand->request->mode)),
                fact_text("request", errand->request->id));
    return errand_hint_afresh(errand, error);
}

bool errand_hint_afresh(const Errand *errand, Error **error)
{
    return error_hint(error,
                      "the killed %s cannot go on: `deltaq fail %s`, and run it again to an empty topic",
                      request_mode_name(errand->request->mode), errand->request->id);
}

/* This is safe even if the other only seems dead: the ledger's count lets just one of them write each row. */
static bool go_on(Errand *errand, Request *killed, Error **error)
{
    request_free(errand->request);
    errand->request = killed;
    errand->recorded = true;
    return has_same_datasources(errand, killed) || errand_refuse_other_rows(errand, error);
}

bool errand_take_over(Errand *errand, Error **error)
{
    if (errand->runner == NULL)
        return true;
    g_autoptr(Request) earlier = NULL;
    if (!find_predecessor(errand, &earlier, error))
        return false;
    if (earlier == NULL || !is_unfinished(errand, earlier))
        return true;
    RunnerState state = earlier->runner ? runner_state(earlier->runner) : RUNNER_OUT_OF_SIGHT;
    if (errand->options->sink.topic != NULL && state != RUNNER_LIVES)
        return go_on(errand, g_steal_pointer(&earlier), error);
    if (state != RUNNER_DEAD)
        return refuse_rival(earlier, state, error);
    return request_fail_killed(errand->ledger, errand->bridge->config, earlier, error) &&
           ledger_refresh(errand->ledger, error);
}
