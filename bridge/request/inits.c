#include "request/inits.h"

#include "model/compatibility.h"
#include "model/selection.h"
#include "request/rules.h"

static void list_subscription(const Destination *destination, const Subscription *subscription, json_t *list)
{
    for (guint i = 0; i < subscription->inits->len; i++) {
        const Init *init = subscription->inits->pdata[i];
        json_t *conditions = json_array();
        for (guint k = 0; k < init->conditions->len; k++)
            json_array_append_new(conditions, json_string(init->conditions->pdata[k]));
        RequestStatus status =
            g_str_equal(init->id, subscription->request) ? subscription->status : STATUS_GREEN;
        json_array_append_new(list,
                              json_pack("{ss ss ss ss so}", "id", init->id, "destination", destination->name,
                                        "datasource", subscription->gottid->datasource, "status",
                                        request_status_name(status), "selection", conditions));
    }
}

static json_t *list_from(const Ledger *ledger, const char *name, Error **error)
{
    g_autoptr(GPtrArray) destinations = destination_choose(ledger, name, error);
    json_t *list = destinations ? json_array() : NULL;
    for (guint i = 0; destinations != NULL && i < destinations->len; i++) {
        const Destination *destination = destinations->pdata[i];
        for (guint k = 0; k < destination->subscriptions->len; k++)
            list_subscription(destination, destination->subscriptions->pdata[k], list);
    }
    return list;
}

json_t *inits_list(const Bridge *bridge, const char *destination, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    return ledger ? list_from(ledger, destination, error) : NULL;
}

typedef struct {
    const char *id;
    char *destination;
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

/* An init outlives its entry in the history, so its destination is found among the inits. */
bool inits_delete(const Bridge *bridge, const char *id, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    json_t *inits = ledger ? list_from(ledger, NULL, error) : NULL;
    if (inits == NULL)
        return false;
    g_autofree char *name = NULL;
    for (size_t i = 0; name == NULL && i < json_array_size(inits); i++) {
        if (g_str_equal(json_string_value(json_object_get(json_array_get(inits, i), "id")), id))
            name = g_strdup(json_string_value(json_object_get(json_array_get(inits, i), "destination")));
    }
    json_decref(inits);
    if (name == NULL) {
        error_set(error, ERROR_USAGE, "there is no init %s", id);
        return error_hint(error, "`deltaq init list` shows them");
    }
    LedgerChange change = {
        .timeout_us = LEDGER_TIMEOUT_US, .apply = delete_init, .context = &(Deletion){id, name}};
    return destination_change(ledger, bridge->config, name, change, error);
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
