#include "request/destination.h"

#include "base/limits.h"
#include "journal/losses.h"

#define DESTINATION_KEY "destination/"

extern const char destination_avsc[];

static void init_wire(Wire *wire, void *record)
{
    Init *init = record;
    wire_text(wire, &init->id);
    wire_texts(wire, &init->conditions);
}

static void init_free(void *record)
{
    Init *init = record;
    g_free(init->id);
    g_ptr_array_unref(init->conditions);
    g_free(init);
}

static const WireItem init_item = {sizeof(Init), init_wire, init_free};

static void subscription_wire(Wire *wire, void *record)
{
    Subscription *subscription = record;
    pointer_wire(wire, &subscription->gettid);
    pointer_wire(wire, &subscription->gottid);
    wire_text(wire, &subscription->request);
    wire_int(wire, &subscription->status, STATUS_RED);
    wire_list(wire, &subscription->inits, &init_item);
}

static void subscription_free(void *record)
{
    Subscription *subscription = record;
    pointer_free(subscription->gettid);
    pointer_free(subscription->gottid);
    g_free(subscription->request);
    g_ptr_array_unref(subscription->inits);
    g_free(subscription);
}

static const WireItem subscription_item = {sizeof(Subscription), subscription_wire, subscription_free};

static void destination_wire(Wire *wire, void *record)
{
    Destination *destination = record;
    wire_optional_text(wire, &destination->group);
    wire_list(wire, &destination->subscriptions, &subscription_item);
    wire_texts(wire, &destination->requests);
}

RecordType destination_type = {
    .name = "destination", .schemas = {[RECORD_FORMAT_1] = destination_avsc}, .wire = destination_wire};

Ledger *requests_open(const Bridge *bridge, Error **error)
{
    return losses_open_requests(bridge, NULL, error);
}

static char *transactional_id_of(const Config *config, const char *name)
{
    return g_strdup_printf("%s.destination.%s", config->name, name);
}

Ledger *requests_open_for(const Bridge *bridge, const char *name, int64_t timeout_us, Error **error)
{
    g_autofree char *id = transactional_id_of(bridge->config, name);
    LedgerChange coming = {.transactional_id = id, .timeout_us = timeout_us};
    return losses_open_requests(bridge, &coming, error);
}

bool destination_change_within(Ledger *ledger, const Config *config, const char *name, int64_t timeout_us,
                               DestinationEdit edit, void *context, Error **error)
{
    g_autofree char *id = transactional_id_of(config, name);
    return ledger_change(ledger, &(LedgerChange){id, timeout_us, edit, context}, error);
}

bool destination_change(Ledger *ledger, const Config *config, const char *name, DestinationEdit edit,
                        void *context, Error **error)
{
    return destination_change_within(ledger, config, name, LEDGER_TIMEOUT_US, edit, context, error);
}

bool destination_check_name(const char *name, Error **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
    if (length > 0 && length <= DESTINATION_NAME_CHARS_MAX && name[length] == '\0' && name[0] != '-')
        return true;
    error_raise(error, ERROR_USAGE, "invalid_name", "\"{name}\" cannot name a destination",
                fact_slice("name", slice_of(name, strnlen(name, 80))));
    return error_hint(error, "use up to %d letters, digits, dots, dashes and underscores",
                      DESTINATION_NAME_CHARS_MAX);
}

Destination *destination_new(const char *name)
{
    Destination *destination = g_new(Destination, 1);
    *destination = (Destination){g_strdup(name), NULL, wire_list_new(&subscription_item),
                                 g_ptr_array_new_with_free_func(g_free)};
    return destination;
}

void destination_free(Destination *destination)
{
    if (destination == NULL)
        return;
    g_free(destination->name);
    g_free(destination->group);
    g_ptr_array_unref(destination->subscriptions);
    g_ptr_array_unref(destination->requests);
    g_free(destination);
}

Destination *destination_get(const Ledger *ledger, const char *name, Error **error)
{
    g_autofree char *key = g_strconcat(DESTINATION_KEY, name, NULL);
    g_autoptr(Destination) destination = destination_new(name);
    Slice bytes = ledger_get(ledger, key);
    return bytes.data == NULL || record_decode(&destination_type, bytes, destination, error)
               ? g_steal_pointer(&destination)
               : NULL;
}

Destination *destination_require(const Ledger *ledger, const char *name, Error **error)
{
    g_autoptr(Destination) destination = destination_get(ledger, name, error);
    if (destination == NULL || destination->requests->len > 0)
        return g_steal_pointer(&destination);
    error_raise(error, ERROR_USAGE, "unknown_destination", "there is no destination {destination}",
                fact_text("destination", name));
    error_hint(error, "`deltaq destination list` shows those that exist");
    return NULL;
}

GPtrArray *destination_list(const Ledger *ledger, Error **error)
{
    g_autoptr(GPtrArray) names = ledger_names(ledger, DESTINATION_KEY);
    g_autoptr(GPtrArray) destinations = g_ptr_array_new_with_free_func((GDestroyNotify)destination_free);
    for (guint i = 0; i < names->len; i++) {
        Destination *destination = destination_get(ledger, names->pdata[i], error);
        if (destination == NULL)
            return NULL;
        g_ptr_array_add(destinations, destination);
    }
    return g_steal_pointer(&destinations);
}

GPtrArray *destination_choose(const Ledger *ledger, const char *name, Error **error)
{
    if (name == NULL)
        return destination_list(ledger, error);
    Destination *destination = destination_require(ledger, name, error);
    if (destination == NULL)
        return NULL;
    GPtrArray *one = g_ptr_array_new_with_free_func((GDestroyNotify)destination_free);
    g_ptr_array_add(one, destination);
    return one;
}

static bool is_newest(const Destination *destination, const char *id)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        if (g_str_equal(((const Subscription *)destination->subscriptions->pdata[i])->request, id))
            return true;
    }
    return false;
}

static bool is_further_init(const Destination *destination, const char *id)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        const GPtrArray *inits = ((const Subscription *)destination->subscriptions->pdata[i])->inits;
        for (guint k = 1; k < inits->len; k++) {
            if (g_str_equal(((const Init *)inits->pdata[k])->id, id))
                return true;
        }
    }
    return false;
}

/* A request that can still be failed stays, however old. So does a further init, for its cut. */
static bool prune_history(Ledger *ledger, Destination *destination, Error **error)
{
    GPtrArray *ids = destination->requests;
    for (guint i = 0; ids->len > REQUEST_HISTORY_MAX && i < ids->len - 1; i++) {
        if (!is_newest(destination, ids->pdata[i]) && !is_further_init(destination, ids->pdata[i])) {
            g_autofree char *id = g_ptr_array_steal_index(ids, i);
            return request_delete(ledger, id, error);
        }
    }
    return true;
}

static bool add_to_history(Ledger *ledger, Destination *destination, const Request *request, Error **error)
{
    if (!g_ptr_array_find_with_equal_func(destination->requests, request->id, g_str_equal, NULL))
        g_ptr_array_add(destination->requests, g_strdup(request->id));
    return request_put(ledger, request, error) && prune_history(ledger, destination, error);
}

bool destination_put(Ledger *ledger, Destination *destination, const Request *request, Error **error)
{
    g_autofree char *key = g_strconcat(DESTINATION_KEY, destination->name, NULL);
    return (request == NULL || add_to_history(ledger, destination, request, error)) &&
           ledger_put(ledger, key, &destination_type, destination, error);
}

bool destination_delete(Ledger *ledger, const Destination *destination, Error **error)
{
    for (guint i = 0; i < destination->requests->len; i++) {
        if (!request_delete(ledger, destination->requests->pdata[i], error))
            return false;
    }
    g_autofree char *key = g_strconcat(DESTINATION_KEY, destination->name, NULL);
    return ledger_delete(ledger, key, error);
}

Subscription *subscription_new(void)
{
    Subscription *subscription = g_new(Subscription, 1);
    *subscription = (Subscription){.inits = wire_list_new(&init_item)};
    return subscription;
}

void subscription_add_init(Subscription *subscription, const Request *request)
{
    Init *init = g_new(Init, 1);
    *init = (Init){g_strdup(request->id), g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < request->conditions->len; i++)
        g_ptr_array_add(init->conditions, g_strdup(request->conditions->pdata[i]));
    g_ptr_array_add(subscription->inits, init);
}

char *init_selection_text(const Init *init)
{
    GString *text = g_string_new(init->conditions->len == 0 ? "all rows" : "");
    for (guint i = 0; i < init->conditions->len; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", (const char *)init->conditions->pdata[i]);
    return g_string_free(text, false);
}

Subscription *destination_subscription(const Destination *destination, const char *datasource)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        Subscription *subscription = destination->subscriptions->pdata[i];
        if (g_str_equal(subscription->gottid->datasource, datasource))
            return subscription;
    }
    return NULL;
}
