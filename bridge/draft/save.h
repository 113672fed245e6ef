/* Tries a draft as the bridge would read it, and writes its files. */
#pragma once

#include "draft/draft.h"

typedef struct {
    guint fitting;
    GPtrArray *misfits; /* "PLACE: reason", of the first ones */
} DraftTrial;

/* Loads it from a temporary folder, and reads each sample by it. Fails only if it does not load, or the
 * registry is away. */
DraftTrial *draft_try(const Draft *draft, Error **error);
void draft_trial_free(DraftTrial *trial);

/* Writes all files or none, and over none. Makes the folder if need be. Returns their paths, with that of the
 * configuration last. */
GPtrArray *draft_save(const Draft *draft, const char *folder, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DraftTrial, draft_trial_free)
