/* Deltas to a topic: rows and pointers commit together, a portion at a time, so it is green throughout. Each
 * transaction goes on from what the ledger says, which also settles a commit in doubt. */
#include "request/errand.h"
#include "request/rules.h"

#define FOLLOW_POLL_US (200 * MILLISECOND_US)

/* The request as it stands in the ledger; before its first transaction, as planned but with nothing read. */
static Destination *resume(Errand *errand, Error **error)
{
    Request *request = errand->request;
    if (!request_exists(errand->ledger, request->id)) {
        request->rows = request->luws = 0;
        for (guint i = 0; i < request->to->len; i++)
            pointer_assign((Pointer **)&request->to->pdata[i], request->from->pdata[i]);
        return errand_destination(errand, error);
    }
    Request *stored = request_get(errand->ledger, request->id, error);
    if (stored == NULL)
        return NULL;
    request_free(request);
    errand->request = stored;
    g_autoptr(Destination) destination = destination_get(errand->ledger, stored->destination, error);
    if (destination == NULL || (rules_is_newest(destination, stored) && stored->status == STATUS_GREEN))
        return g_steal_pointer(&destination);
    errand_refuse_taken_over(stored, error);
    return NULL;
}

static bool deliver_portion(Ledger *ledger, void *context, Error **error)
{
    Errand *errand = context;
    g_autoptr(Destination) destination = resume(errand, error);
    if (destination == NULL)
        return false;
    Request *request = errand->request;
    for (guint i = 0; i < errand->feeds->len; i++) {
        Feed *feed = errand->feeds->pdata[i];
        Pointer *to = request->to->pdata[i];
        g_autoptr(Pointer) before = pointer_copy(to);
        if (!feed_topic(feed, to, feed->queue->cut, ledger_writer(ledger), &errand->options->sink,
                        &request->rows, error))
            return false;
        request->luws += pointer_luws_between(before, to);
        /* A follower never ends, so its GETTID must move on, or nothing could be trimmed. */
        if (errand->options->stop_following != NULL && pointer_luws_between(before, to) > 0)
            pointer_assign((Pointer **)&request->from->pdata[i], before);
    }
    request->status = STATUS_GREEN;
    request->ended_at_us = g_get_real_time();
    rules_apply(destination, request);
    return kafka_writer_flush(ledger_writer(ledger), error) &&
           destination_put(ledger, destination, request, error);
}

static bool is_behind(const Errand *errand)
{
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (pointer_luws_between(errand->request->to->pdata[i],
                                 ((const Feed *)errand->feeds->pdata[i])->queue->cut) > 0)
            return true;
    }
    return !errand->recorded;
}

/* After a failure, the request in memory may be ahead of the one in the ledger. */
static bool fail_delivery(Errand *errand)
{
    Request *stored = errand->recorded && ledger_refresh(errand->ledger, NULL)
                          ? request_get(errand->ledger, errand->request->id, NULL)
                          : NULL;
    errand->recorded = stored != NULL;
    if (stored != NULL) {
        request_free(errand->request);
        errand->request = stored;
    }
    return false;
}

bool deliver_deltas_to_topic(Errand *errand, Error **error)
{
    const RequestOptions *options = errand->options;

    while (options->stop_following ? !errand->recorded || !options->stop_following(options->context)
                                   : is_behind(errand)) {
        if (is_behind(errand)) {
            if (!errand_change(errand, deliver_portion, errand, error))
                return fail_delivery(errand);
        } else {
            g_usleep(FOLLOW_POLL_US);
            if (!errand_take_cut(errand, error))
                return false;
        }
    }
    return true;
}
