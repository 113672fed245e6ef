#include "request/inits.h"

#include "model/compatibility.h"
#include "model/selection.h"
#include "request/rules.h"
#include "request/summary.h"

static void list_subscription(const Destination *destination, const Subscription *subscription, json_t *list)
{
    for (guint i = 0; i < subscription->inits->len; i++) {
        const Init *init = subscription->inits->pdata[i];
        RequestStatus status =
            g_str_equal(init->id, subscription->request) ? subscription->status : STATUS_GREEN;
        json_array_append_new(
            list, json_pack("{ss ss ss ss so}", "id", init->id, "destination", destination->name,
                            "datasource", subscription->gottid->datasource, "status",
                            request_status_name(status), "selection", summary_of_texts(init->conditions)));
    }
}

json_t *inits_list(const Bridge *bridge, const char *name, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = ledger ? destination_choose(ledger, name, error) : NULL;
    if (destinations == NULL)
        return NULL;
    json_t *list = json_array();
    for (guint i = 0; i < destinations->len; i++) {
        const Destination *destination = destinations->pdata[i];
        for (guint k = 0; k < destination->subscriptions->len; k++)
            list_subscription(destination, destination->subscriptions->pdata[k], list);
    }
    return list;
}

typedef struct {
    const char *id;
    const char *destination;
} Deletion;

static bool delete_init(Ledger *ledger, void *context, Error **error)
{
    const Deletion *deletion = context;
    g_autoptr(Destination) destination = destination_get(ledger, deletion->destination, error);
    if (destination == NULL)
        return false;
    rules_remove_init(destination, deletion->id);
    return destination_put(ledger, destination, NULL, error);
}

static bool has_init(const Destination *destination, const char *id)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        const GPtrArray *inits = ((const Subscription *)destination->subscriptions->pdata[i])->inits;
        for (guint k = 0; k < inits->len; k++) {
            if (g_str_equal(((const Init *)inits->pdata[k])->id, id))
                return true;
        }
    }
    return false;
}

/* An init outlives its entry in the history, so its destination is found among the inits. */
bool inits_delete(const Bridge *bridge, const char *id, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = ledger ? destination_list(ledger, error) : NULL;
    if (destinations == NULL)
        return false;
    for (guint i = 0; i < destinations->len; i++) {
        const Destination *destination = destinations->pdata[i];
        if (has_init(destination, id))
            return destination_change(ledger, bridge->config, destination->name, delete_init,
                                      &(Deletion){id, destination->name}, error);
    }
    error_raise(error, ERROR_USAGE, "unknown_init", "there is no init {init}", fact_text("init", id));
    return error_hint(error, "`deltaq init list` shows them");
}

static void judge_subscription(const Destination *destination, const Datasource *datasource,
                               GPtrArray *differences)
{
    const Subscription *subscription = destination_subscription(destination, datasource->name);
    for (guint i = 0; subscription != NULL && i < subscription->inits->len; i++) {
        const Init *init = subscription->inits->pdata[i];
        g_autoptr(Error) misfit = NULL;
        g_autoptr(Selection) selection = selection_parse(datasource, init->conditions, &misfit);
        if (selection == NULL)
            differences_add(differences, datasource->name, NULL, false,
                            "the selection of %s would fail (%s): keep the field, or `deltaq init delete %s`",
                            destination->name, misfit->message, init->id);
    }
}

bool inits_judge(const Bridge *bridge, const Application *application, GPtrArray *differences, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = ledger ? destination_list(ledger, error) : NULL;
    for (guint i = 0; destinations != NULL && i < destinations->len; i++) {
        for (guint k = 0; k < application->datasources->len; k++)
            judge_subscription(destinations->pdata[i], application->datasources->pdata[k], differences);
    }
    return destinations != NULL;
}
