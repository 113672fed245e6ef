#include "request/roster.h"

#include "journal/structures.h"
#include "request/rules.h"
#include "request/standing.h"
#include "request/summary.h"

typedef struct {
    const Bridge *bridge;
    /* With these two, a listing also judges the pointers, and stores those of groups. */
    Ledger *requests;
    Ledger *catalog;
    GHashTable *queues; /* of Opened, by datasource */
} Listing;

/* One of the two is NULL. */
typedef struct {
    DeltaQueue *queue;
    Error *problem;
} Opened;

static void opened_free(void *opaque)
{
    Opened *opened = opaque;
    delta_queue_free(opened->queue);
    error_free(opened->problem);
    g_free(opened);
}

static const Opened *open_queue(const Listing *listing, const char *name)
{
    Opened *opened = g_hash_table_lookup(listing->queues, name);
    if (opened != NULL)
        return opened;
    opened = g_new0(Opened, 1);
    g_hash_table_insert(listing->queues, g_strdup(name), opened);
    opened->queue = delta_queue_open(listing->bridge, name, &opened->problem);
    if (opened->queue == NULL || listing->catalog == NULL)
        return opened;
    if (!delta_queue_read_barrier(opened->queue, listing->catalog, &opened->problem))
        g_clear_pointer(&opened->queue, delta_queue_free);
    return opened;
}

/* Sets `problem` if the destination cannot go on. */
static bool judge(const Listing *listing, const Destination *destination, Subscription *subscription,
                  const DeltaQueue *queue, Error **problem, Error **error)
{
    if (listing->requests == NULL)
        return standing_refresh(destination, subscription, queue, error);
    if (!standing_keep(listing->requests, destination, subscription, queue, error))
        return false;
    if (!delta_queue_check(queue, subscription->gottid, problem))
        return true;
    if (destination->group != NULL && subscription->status == STATUS_RED)
        error_raise(problem, ERROR_INCONSISTENT, "offsets_lost", "the group {group} has lost its offsets",
                    fact_text("group", destination->group));
    return true;
}

/* A datasource that has left the configuration, or whose queue is broken, still shows, without a count. */
static bool list_subscription(const Listing *listing, const Destination *destination,
                              Subscription *subscription, json_t *list, Error **error)
{
    const Opened *opened = open_queue(listing, subscription->gottid->datasource);
    g_autoptr(Error) problem = NULL;
    if (opened->queue == NULL)
        problem = error_copy(opened->problem);
    else if (!judge(listing, destination, subscription, opened->queue, &problem, error))
        return false;
    json_t *entry =
        summary_of_subscription(destination, subscription, opened->queue ? opened->queue->cut : NULL);
    if (listing->requests != NULL)
        json_object_set_new(entry, "problem", problem ? json_string(problem->message) : json_null());
    json_array_append_new(list, entry);
    return true;
}

static json_t *list_all(Listing *listing, const GPtrArray *destinations, Error **error)
{
    g_autoptr(GHashTable) queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, opened_free);
    listing->queues = queues;
    json_auto_t *list = json_array();
    for (guint i = 0; i < destinations->len; i++) {
        const Destination *destination = destinations->pdata[i];
        for (guint k = 0; k < destination->subscriptions->len; k++) {
            if (!list_subscription(listing, destination, destination->subscriptions->pdata[k], list, error))
                return NULL;
        }
    }
    return json_incref(list);
}

static json_t *survey(const Bridge *bridge, Ledger *requests, const GPtrArray *destinations, Error **error)
{
    g_autoptr(Ledger) catalog = catalog_open(bridge, error);
    if (catalog == NULL)
        return NULL;
    return list_all(&(Listing){.bridge = bridge, .requests = requests, .catalog = catalog}, destinations,
                    error);
}

typedef struct {
    const char *name;
    const char *group;
    Request *request;
} Enrolment;

static bool register_group(Ledger *ledger, void *context, Error **error)
{
    const Enrolment *enrolment = context;
    if (request_exists(ledger, enrolment->request->id))
        return true;
    g_autoptr(Destination) destination = destination_get(ledger, enrolment->name, error);
    if (destination == NULL)
        return false;
    if (destination->requests->len > 0 && g_strcmp0(destination->group, enrolment->group) != 0) {
        error_raise(error, ERROR_REFUSED, "destination_exists",
                    "the destination {destination} exists, and is not that group",
                    fact_text("destination", enrolment->name));
        return error_hint(error, "choose another name, or `deltaq destination delete %s` first",
                          enrolment->name);
    }
    g_free(destination->group);
    destination->group = g_strdup(enrolment->group);
    /* Registering again must not forget where the group was last seen. */
    Request *request = enrolment->request;
    for (guint i = request->to->len; i-- > 0;) {
        if (destination_subscription(destination, ((const Pointer *)request->to->pdata[i])->datasource) ==
            NULL)
            continue;
        g_ptr_array_remove_index(request->from, i);
        g_ptr_array_remove_index(request->to, i);
    }
    rules_apply(destination, request);
    return destination_put(ledger, destination, enrolment->request, error);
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
    if (ledger == NULL || !destination_change(ledger, bridge->config, name, register_group,
                                              &(Enrolment){name, group, request}, error))
        return false;
    if (!ledger_refresh(ledger, error))
        return false;
    g_autoptr(GPtrArray) registered = destination_choose(ledger, name, error);
    json_auto_t *entries = registered ? survey(bridge, ledger, registered, error) : NULL;
    return entries != NULL;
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
        error_raise(error, ERROR_USAGE, "datasource_not_taken",
                    "the destination {destination} does not take {datasource}",
                    fact_text("destination", name), fact_text("datasource", datasource));
        return error_hint(error, "`deltaq destination list` shows its datasources");
    }
    return destination_change(ledger, bridge->config, name, delete_destination, &(Deletion){name, datasource},
                              error);
}

json_t *roster_of(const Bridge *bridge, const GPtrArray *destinations, Error **error)
{
    return list_all(&(Listing){.bridge = bridge}, destinations, error);
}

json_t *roster_list(const Bridge *bridge, Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = ledger ? destination_list(ledger, error) : NULL;
    return destinations ? survey(bridge, ledger, destinations, error) : NULL;
}
