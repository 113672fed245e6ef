#include "request/destination.h"

#include "base/limits.h"
#include "journal/topic_plan.h"

#define DESTINATION_KEY "destination/"
#define REQUEST_KEY "request/"

extern const char destination_avsc[], request_avsc[];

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

static void request_wire(Wire *wire, void *record)
{
    Request *request = record;
    wire_text(wire, &request->id);
    wire_text(wire, &request->destination);
    wire_text(wire, &request->target);
    wire_int(wire, &request->mode, REQUEST_REGISTER);
    wire_int(wire, &request->status, STATUS_RED);
    wire_optional_text(wire, &request->repeats);
    wire_optional_text(wire, &request->error);
    wire_long(wire, &request->started_at_us);
    wire_long(wire, &request->ended_at_us);
    wire_long(wire, &request->rows);
    wire_long(wire, &request->luws);
    wire_list(wire, &request->from, &pointer_item);
    wire_list(wire, &request->to, &pointer_item);
    wire_texts(wire, &request->conditions);
    wire_text(wire, &request->call);
    wire_optional_text(wire, &request->runner);
    if (request->from->len != request->to->len)
        cursor_break(&wire->in);
}

RecordType destination_type = {.name = "destination", .schema = destination_avsc, .wire = destination_wire};
RecordType request_type = {.name = "request", .schema = request_avsc, .wire = request_wire};

Ledger *requests_open(const Bridge *bridge, Error **error)
{
    return ledger_open(bridge, topic_requests(bridge->config), NULL, error);
}

static char *transactional_id_of(const Config *config, const char *name)
{
    return g_strdup_printf("%s.destination.%s", config->name, name);
}

Ledger *requests_open_for(const Bridge *bridge, const char *name, int64_t timeout_us, Error **error)
{
    g_autofree char *id = transactional_id_of(bridge->config, name);
    LedgerChange coming = {.transactional_id = id, .timeout_us = timeout_us};
    return ledger_open(bridge, topic_requests(bridge->config), &coming, error);
}

bool destination_change(Ledger *ledger, const Config *config, const char *name, LedgerChange change,
                        Error **error)
{
    g_autofree char *id = transactional_id_of(config, name);
    change.transactional_id = id;
    return ledger_change(ledger, &change, error);
}

bool destination_check_name(const char *name, Error **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
    if (length > 0 && length <= DESTINATION_NAME_CHARS_MAX && name[length] == '\0' && name[0] != '-')
        return true;
    error_set(error, ERROR_USAGE, "\"%.80s\" cannot name a destination", name);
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
    error_set(error, ERROR_USAGE, "there is no destination %s", name);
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

static bool delete_request(Ledger *ledger, const char *id, Error **error)
{
    g_autofree char *key = g_strconcat(REQUEST_KEY, id, NULL);
    return ledger_delete(ledger, key, error);
}

static bool is_newest(const Destination *destination, const char *id)
{
    for (guint i = 0; i < destination->subscriptions->len; i++) {
        if (g_str_equal(((const Subscription *)destination->subscriptions->pdata[i])->request, id))
            return true;
    }
    return false;
}

/* A request that can still be failed stays, however old. */
static bool prune_history(Ledger *ledger, Destination *destination, Error **error)
{
    GPtrArray *ids = destination->requests;
    for (guint i = 0; ids->len > REQUEST_HISTORY_MAX && i < ids->len - 1; i++) {
        if (!is_newest(destination, ids->pdata[i])) {
            g_autofree char *id = g_ptr_array_steal_index(ids, i);
            return delete_request(ledger, id, error);
        }
    }
    return true;
}

static bool put_request(Ledger *ledger, Destination *destination, const Request *request, Error **error)
{
    if (!g_ptr_array_find_with_equal_func(destination->requests, request->id, g_str_equal, NULL))
        g_ptr_array_add(destination->requests, g_strdup(request->id));
    g_autofree char *key = g_strconcat(REQUEST_KEY, request->id, NULL);
    return ledger_put(ledger, key, &request_type, request, error) &&
           prune_history(ledger, destination, error);
}

bool destination_put(Ledger *ledger, Destination *destination, const Request *request, Error **error)
{
    g_autofree char *key = g_strconcat(DESTINATION_KEY, destination->name, NULL);
    return (request == NULL || put_request(ledger, destination, request, error)) &&
           ledger_put(ledger, key, &destination_type, destination, error);
}

bool destination_delete(Ledger *ledger, const Destination *destination, Error **error)
{
    for (guint i = 0; i < destination->requests->len; i++) {
        if (!delete_request(ledger, destination->requests->pdata[i], error))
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

static Request *request_blank(void)
{
    Request *request = g_new(Request, 1);
    *request = (Request){.from = wire_list_new(&pointer_item),
                         .to = wire_list_new(&pointer_item),
                         .conditions = g_ptr_array_new_with_free_func(g_free)};
    return request;
}

/* The id is in the rows, which are spooled before anything is committed, so it cannot be a counter. */
Request *request_new(const char *destination, const char *target, RequestMode mode, int64_t now_us)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_utc(now_us / SECOND_US);
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    Request *request = request_blank();
    request->id = g_strdup_printf("%s-%08x", stamp, g_random_int());
    request->destination = g_strdup(destination);
    request->target = g_strdup(target);
    request->mode = (int32_t)mode;
    request->started_at_us = request->ended_at_us = now_us;
    return request;
}

void request_free(Request *request)
{
    if (request == NULL)
        return;
    g_free(request->id);
    g_free(request->destination);
    g_free(request->target);
    g_free(request->repeats);
    g_free(request->error);
    g_ptr_array_unref(request->from);
    g_ptr_array_unref(request->to);
    g_ptr_array_unref(request->conditions);
    g_free(request->call);
    g_free(request->runner);
    g_free(request);
}

bool request_is_init(const Request *request)
{
    return request->mode >= REQUEST_INIT_NO_DATA && request->mode <= REQUEST_OPENING_BALANCE;
}

bool request_folds(const Request *request)
{
    return request->mode >= REQUEST_INIT && request->mode <= REQUEST_REPAIR;
}

bool request_exists(const Ledger *ledger, const char *id)
{
    g_autofree char *key = g_strconcat(REQUEST_KEY, id, NULL);
    return ledger_get(ledger, key).data != NULL;
}

Request *request_get(const Ledger *ledger, const char *id, Error **error)
{
    if (!request_exists(ledger, id)) {
        error_set(error, ERROR_USAGE, "there is no request %s", id);
        error_hint(error, "`deltaq requests` lists them");
        return NULL;
    }
    g_autofree char *key = g_strconcat(REQUEST_KEY, id, NULL);
    g_autoptr(Request) request = request_blank();
    return record_decode(&request_type, ledger_get(ledger, key), request, error) ? g_steal_pointer(&request)
                                                                                 : NULL;
}

const char *request_status_name(RequestStatus status)
{
    static const char *const names[] = {"yellow", "green", "red"};
    return names[status];
}

const char *request_mode_name(RequestMode mode)
{
    static const char *const names[] = {"delta", "init-no-data", "init",   "opening-balance",
                                        "full",  "repair",       "rewind", "register"};
    return names[mode];
}
