/* Confirming and failing requests. */
#pragma once

#include "request/destination.h"

/* Confirms or fails the request with this id. `reason` may be NULL. */
Request *request_settle(const Bridge *bridge, const char *id, RequestStatus status, const char *reason,
                        Error **error);

/* The same in a ledger that is open, and it replaces `*request` with the result. `by_runner` is for the
 * process that carries the request out: its outcome enters the history even if the request is no longer the
 * newest. */
bool request_settle_in(Ledger *ledger, const Config *config, Request **request, RequestStatus status,
                       const char *reason, bool by_runner, Error **error);
/* Makes it red, unless its runner has finished it after all: it may have, and ended, since it was read. */
bool request_fail_killed(Ledger *ledger, const Config *config, const Request *killed, Error **error);
