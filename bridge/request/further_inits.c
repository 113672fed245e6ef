#include "request/further_inits.h"

#include "request/rules.h"

static bool check_init(const Request *init, const Pointer *pointer, Error **error)
{
    const Pointer *cut = pointers_find(init->to, pointer->datasource);
    if (!request_folds(init) || cut == NULL || pointer_luws_between(pointer, cut) == 0)
        return true;
    error_raise(
        error, ERROR_REFUSED, "pointer_before_init",
        "that is before the init {init} of {destination}, whose rows of {datasource} no delta brings again",
        fact_text("init", init->id), fact_text("destination", init->destination),
        fact_text("datasource", pointer->datasource));
    return error_hint(error, "`deltaq init delete %s`, call this again, and then make that init again",
                      init->id);
}

bool further_inits_check(const Ledger *requests, const Destination *destination, const Pointer *pointer,
                         Error **error)
{
    const Subscription *subscription = destination_subscription(destination, pointer->datasource);
    if (subscription == NULL || pointer_luws_between(pointer, rules_booked(subscription)) == 0)
        return true;
    for (guint i = 1; i < subscription->inits->len; i++) {
        const char *id = ((const Init *)subscription->inits->pdata[i])->id;
        /* In format 1, an init could drop out of the history. */
        if (!request_exists(requests, id))
            continue;
        g_autoptr(Request) init = request_get(requests, id, error);
        if (init == NULL || !check_init(init, pointer, error))
            return false;
    }
    return true;
}
