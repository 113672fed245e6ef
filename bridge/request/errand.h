/* Private to this folder: a request while it is being carried out. */
#pragma once

#include "request/feed.h"
#include "request/request.h"
#include "request/runner.h"

typedef struct {
    const Bridge *bridge;
    const RequestOptions *options;
    const Application *application;
    Ledger *ledger;
    Ledger *catalog;
    Destination *planned; /* as it was when the request was planned */
    Request *request;
    Runner *runner;   /* NULL unless the same call would take the request over after a kill */
    bool recorded;    /* the ledger has the request */
    GPtrArray *feeds; /* of Feed, in the order of the request's pointers */
    Progress progress;
} Errand;

/* errand.c */

Errand errand_of(const Bridge *bridge, const RequestOptions *options);
void errand_clear(Errand *errand);
/* Of its transactions; 0 for the user's setting. */
int64_t errand_timeout_us(const Errand *errand);
/* Changes the destination. From then on, the request counts as recorded. */
bool errand_change(Errand *errand, DestinationEdit edit, void *context, Error **error);
/* Within a change: the destination, provided that nobody else has moved it since the plan. */
Destination *errand_destination(const Errand *errand, Error **error);
/* For a request that is no longer its destination's newest. Returns false. */
bool errand_refuse_taken_over(const Request *request, Error **error);
/* Commits the request as it is planned. */
bool errand_record(Errand *errand, Error **error);
/* Makes a recorded request green; or red if there is a `failure`, which it passes on. */
bool errand_conclude(Errand *errand, Error **failure, Error **error);

/* plan.c */

bool errand_plan(Errand *errand, Error **error);
/* Moves every feed to the newest cut, which is one for all of them. */
bool errand_take_cut(Errand *errand, Error **error);

/* takeover.c */

/* Before the plan, if the same call was killed earlier: makes that request the errand's, which is then
 * `recorded`, or fails it. Refused if it may still run. */
bool errand_take_over(Errand *errand, Error **error);
/* For a request that was taken over, and would not give the rows with which it began. Both return false. */
bool errand_refuse_other_rows(const Errand *errand, Error **error);
bool errand_hint_afresh(const Errand *errand, Error **error);

/* After the plan comes one of these: spool_delivery.c, delta_delivery.c and state_delivery.c. */

bool deliver_spooled(Errand *errand, Error **error);
bool deliver_deltas_to_topic(Errand *errand, Error **error);
bool deliver_state_to_topic(Errand *errand, Error **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Errand, errand_clear)
