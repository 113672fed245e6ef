#include "request/history.h"

#define REQUEST_KEY "request/"

extern const char request_avsc[], request_1_avsc[];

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
    if (wire->format >= RECORD_FORMAT_2)
        wire_long(wire, &request->checksum);
    if (request->from->len != request->to->len)
        cursor_break(&wire->in);
}

RecordType request_type = {.name = "request",
                           .schemas = {[RECORD_FORMAT_1] = request_1_avsc, [RECORD_FORMAT_2] = request_avsc},
                           .wire = request_wire};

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
        error_raise(error, ERROR_USAGE, "unknown_request", "there is no request {request}",
                    fact_text("request", id));
        error_hint(error, "`deltaq requests` lists them");
        return NULL;
    }
    g_autofree char *key = g_strconcat(REQUEST_KEY, id, NULL);
    g_autoptr(Request) request = request_blank();
    return record_decode(&request_type, ledger_get(ledger, key), request, error) ? g_steal_pointer(&request)
                                                                                 : NULL;
}

bool request_put(Ledger *ledger, const Request *request, Error **error)
{
    g_autofree char *key = g_strconcat(REQUEST_KEY, request->id, NULL);
    return ledger_put(ledger, key, &request_type, request, error);
}

bool request_delete(Ledger *ledger, const char *id, Error **error)
{
    g_autofree char *key = g_strconcat(REQUEST_KEY, id, NULL);
    return ledger_delete(ledger, key, error);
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
