/* What a lane that derives images does at the end of a run. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "lane/tenure.h"

/* It reads every remembered deletion and transaction. */
#define TIDY_INTERVAL_US (6 * HOUR_US)

static bool announce_open(Tenure *tenure, const Transaction *transaction, Error **error)
{
    g_autofree char *id = g_utf8_make_valid((const char *)transaction->id.data, (gssize)transaction->id.size);
    g_autofree char *lack =
        transaction->expected < 0
            ? g_strdup("its end has not come")
            : g_strdup_printf(
                  "its end counts %" PRId64
                  " (with other tables' events, unless each datasource's topic or `table` names its own)",
                  transaction->expected);
    g_autofree char *problem =
        g_strdup_printf("the source transaction %s stays open: %" PRId64 " of its events have come, and %s",
                        id, transaction->gone + transaction->members.length, lack);
    log_warning("%s: %s; `deltaq held list %s` shows what waits", tenure->label, problem,
                tenure->lane.application->name);
    json_t *details = json_pack("{ss ss}", "transaction", id, "problem", problem);
    return tenure_announce(tenure, "transaction_open", details, error);
}

/* A cut often falls within a transaction, so only one that outlasts the next run is worth a word. */
static bool report_open(Tenure *tenure, Error **error)
{
    int64_t run = tenure->checkpoint->share.run;
    g_autoptr(GList) waiting = transactions_waiting(tenure->transactions);
    for (const GList *link = waiting; link != NULL; link = link->next) {
        Transaction *transaction = link->data;
        if (transaction_is_complete(transaction) || transaction->open_in_run < 0 ||
            transaction->open_in_run == run)
            continue;
        transaction->open_in_run = transaction->open_in_run == 0 ? run : -1;
        if (transaction->open_in_run < 0 && !announce_open(tenure, transaction, error))
            return false;
    }
    return true;
}

bool tidying_after_run(Tenure *tenure, Error **error)
{
    if (tenure->transactions != NULL && !report_open(tenure, error))
        return false;
    if (!tenure_elapsed(tenure, tenure->tidied_at_us, TIDY_INTERVAL_US))
        return true;
    if (!deriver_forget_deletions(tenure->deriver, tenure->now_us - DELETION_MEMORY_US, error) ||
        (tenure->transactions != NULL && !transactions_forget_old(tenure->transactions, error)))
        return false;
    if (!records_crowded(tenure->records))
        tenure->tidied_at_us = tenure->now_us;
    return true;
}
