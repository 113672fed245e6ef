#include "request/roster.h"

#include "request/rules.h"
#include "request/standing.h"
#include "request/summary.h"

typedef struct {
    const char *name;
    const char *group;
    Request *request;
} Registration;

static bool register_group(Ledger *ledger, void *context, Error **error)
{
    const Registration *registration = context;
    g_autoptr(Destination) destination = destination_get(ledger, registration->name, error);
    if (destination == NULL)
        return false;
    if (destination->requests->len > 0 && g_strcmp0(destination->group, registration->group) != 0) {
        error_set(error, ERROR_REFUSED, "the destination %s exists, and is not that group",
                  registration->name);
        return error_hint(error, "choose another name, or `deltaq destination delete %s` first",
                          registration->name);
    }
    g_free(destination->group);
    destination->group = g_strdup(registration->group);
    rules_apply(destination, registration->request);
    return destination_put(ledger, destination, registration->request, error);
}

bool roster_register(const Bridge *bridge, const char *name, const char *target, const char *group,
                     Error **error)
{
    const Application *application;
    g_autoptr(GPtrArray) datasources = config_datasources_of(bridge->config, target, &application, error);
    if (datasources == NULL || !destination_check_name(name, error))
        return false;
    g_autoptr(Request) request = request_new(name, target, REQUEST_REGISTER, g_get_real_time());
    request->status = STATUS_GREEN;
    for (guint i = 0; i < datasources->len; i++) {
        const char *datasource = ((const Datasource *)datasources->pdata[i])->name;
        g_ptr_array_add(request->from, pointer_new(datasource, ""));
        g_ptr_array_add(request->to, pointer_new(datasource, ""));
    }
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    return ledger != NULL && destination_change(ledger, bridge->config, name, register_group,
                                                &(Registration){name, group, request}, error);
}

typedef struct {
    const char *name;
    const char *datasource;
} Deletion;

static bool delete_destination(Ledger *ledger, void *context, Error **error)
{
    const Deletion *deletion = context;
    g_autoptr(Destination) destination = destination_get(ledger, deletion->name, error);
    if (destination == NULL)
        return false;
    if (deletion->datasource != NULL)
        g_ptr_array_remove(destination->subscriptions,
                           destination_subscription(destination, deletion->datasource));
    if (deletion->datasource != NULL && destination->subscriptions->len > 0)
        return destination_put(ledger, destination, NULL, error);
    return destination_delete(ledger, destination, error);
}

bool roster_delete(const Bridge *bridge, const char *name, const char *datasource, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(Destination) destination = ledger ? destination_require(ledger, name, error) : NULL;
    if (destination == NULL)
        return false;
    if (datasource != NULL && destination_subscription(destination, datasource) == NULL) {
        error_set(error, ERROR_USAGE, "the destination %s does not take %s", name, datasource);
        return error_hint(error, "`deltaq destination list` shows its datasources");
    }
    return destination_change(ledger, bridge->config, name, delete_destination, &(Deletion){name, datasource},
                              error);
}

/* A datasource that has left the configuration, or whose queue is broken, still shows, without a count. */
static const DeltaQueue *queue_named(const Bridge *bridge, GHashTable *queues, const char *name)
{
    if (!g_hash_table_contains(queues, name))
        g_hash_table_insert(queues, g_strdup(name), delta_queue_open(bridge, name, NULL));
    return g_hash_table_lookup(queues, name);
}

static bool list_destination(const Bridge *bridge, const Destination *destination, GHashTable *queues,
                             json_t *list, Error **error)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        Subscription *subscription = destination->subscriptions->pdata[i];
        const DeltaQueue *queue = queue_named(bridge, queues, subscription->gottid->datasource);
        if (queue != NULL && !standing_refresh(destination, subscription, queue, error))
            return false;
        json_array_append_new(list,
                              summary_of_subscription(destination, subscription, queue ? queue->cut : NULL));
    }
    return true;
}

json_t *roster_of(const Bridge *bridge, const GPtrArray *destinations, Error **error)
{
    g_autoptr(GHashTable) queues =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)delta_queue_free);
    json_t *list = json_array();
    for (guint i = 0; list != NULL && i < destinations->len; i++) {
        if (!list_destination(bridge, destinations->pdata[i], queues, list, error))
            g_clear_pointer(&list, json_decref);
    }
    return list;
}

json_t *roster_list(const Bridge *bridge, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = ledger ? destination_list(ledger, error) : NULL;
    return destinations ? roster_of(bridge, destinations, error) : NULL;
}
