/* Rows to a file, a stream or a loader. All are spooled, then the request commits yellow, and only then do
 * they show. */
#include "request/errand.h"

/* With no runner, the same call is no longer taken for the rerun of a killed request. */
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
bool deliver_spooled(Errand *errand, Error **error)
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
    if (errand->runner != NULL)
        spool_share_locks(spool, errand->runner->locks);
    if (spool_deliver(spool, request->id, pointer, &failure) && errand->options->sink.exec == NULL)
        return request->runner == NULL || errand_change(errand, note_delivered, errand, error);
    return errand_conclude(errand, &failure, error);
}
