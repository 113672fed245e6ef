/* What the state of one datasource is folded from: the current generation, or with none the first LUW. */
#pragma once

#include "journal/ledger.h"
#include "luw/delta_queue.h"
#include "setup/part.h"

typedef struct {
    Part *base; /* NULL with no setup */
    Pointer *from;
    int64_t at_us; /* when the base was made */
} Origin;

/* ERROR_REFUSED if the state at `to` cannot be had: history is gone, or the setup is newer. */
bool origin_find(const Ledger *catalog, const Application *application, const DeltaQueue *queue,
                 const Pointer *to, Origin *origin, Error **error);
void origin_clear(Origin *origin);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)
