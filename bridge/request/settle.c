#include "request/settle.h"

#include "request/rules.h"

typedef struct {
    const char *id;
    RequestStatus status;
    const char *reason;
    bool by_runner;
    const char *killed_runner; /* if set, only a request that it has left unfinished is settled */
    Request *result;
} Settlement;

static bool settle(Ledger *ledger, void *context, Error **error)
{
    Settlement *settlement = context;
    request_free(settlement->result);
    Request *request = settlement->result = request_get(ledger, settlement->id, error);
    g_autoptr(Destination) destination =
        request ? destination_get(ledger, request->destination, error) : NULL;
    if (destination == NULL)
        return false;
    int32_t before = request->status;
    if (settlement->killed_runner != NULL &&
        (before != STATUS_YELLOW || g_strcmp0(request->runner, settlement->killed_runner) != 0))
        return true;
    if (settlement->by_runner && before == STATUS_YELLOW && !rules_is_newest(destination, request) &&
        !rules_is_awaited(destination, request))
        request->status = (int32_t)settlement->status;
    else if (!rules_settle(destination, request, settlement->status, error))
        return false;
    if (request->status == before)
        return true;
    if (settlement->by_runner)
        request->ended_at_us = g_get_real_time();
    g_free(request->error);
    request->error = settlement->reason ? g_utf8_make_valid(settlement->reason, -1) : NULL;
    return destination_put(ledger, destination, request, error);
}

bool request_settle_in(Ledger *ledger, const Config *config, Request **request, RequestStatus status,
                       const char *reason, bool by_runner, Error **error)
{
    Settlement settlement = {
        .id = (*request)->id, .status = status, .reason = reason, .by_runner = by_runner};
    bool settled = destination_change(ledger, config, (*request)->destination, settle, &settlement, error);
    request_free(settled ? *request : settlement.result);
    if (settled)
        *request = settlement.result;
    return settled;
}

bool request_fail_killed(Ledger *ledger, const Config *config, const Request *killed, Error **error)
{
    Settlement settlement = {.id = killed->id,
                             .status = STATUS_RED,
                             .reason = "it was killed, and run again",
                             .killed_runner = killed->runner};
    bool settled = destination_change(ledger, config, killed->destination, settle, &settlement, error);
    request_free(settlement.result);
    return settled;
}

Request *request_settle(const Bridge *bridge, const char *id, RequestStatus status, const char *reason,
                        Error **error)
{
    g_autoptr(Ledger) ledger = requests_open(bridge, error);
    g_autoptr(Request) request = ledger ? request_get(ledger, id, error) : NULL;
    if (request == NULL || !request_settle_in(ledger, bridge->config, &request, status, reason, false, error))
        return NULL;
    return g_steal_pointer(&request);
}
