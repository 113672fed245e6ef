/* Deletes the LUWs that nobody needs any more. */
#pragma once

#include <jansson.h>

#include "journal/ledger.h"

typedef struct {
    int64_t before_us; /* younger LUWs stay */
    bool force; /* with no setup, give up the history that an init would need; never a destination's LUWs */
    bool dry_run;
} TrimOptions;

/* Gives {"datasource", "luws", "first_tid", "held_by"}. `held_by` lists who keeps LUWs that are old enough to
 * go, and `refresh_frees` counts those that only the setup keeps. */
json_t *trim_datasource(const Bridge *bridge, Ledger *requests, Ledger *catalog, const Datasource *datasource,
                        const TrimOptions *options, Error **error);
/* The sentence for an entry of `held_by`, with the way on. The caller frees it. */
char *trim_hold_text(const char *datasource, const json_t *hold);
