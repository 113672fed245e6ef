/* A lane's held postings as a client sees them, read from its journal. No running bridge is needed. */
#pragma once

#include <jansson.h>

#include "journal/bridge.h"
#include "journal/held.h"

typedef struct HeldList HeldList;

/* Those that match the filter. Without `contents`, their bodies are left out. */
HeldList *held_list_read(const Bridge *bridge, const Application *application, int32_t lane,
                         const HeldFilter *filter, bool contents, Error **error);
void held_list_free(HeldList *list);

/* Sets `posting` to the next, oldest first; false at the end. Its body is good until the next call. */
bool held_list_next(HeldList *list, HeldPosting *posting);
/* With contents, it has the message's `value` if the posting was rejected, and else its `rows`. */
json_t *held_list_json(const HeldList *list, const HeldPosting *posting);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldList, held_list_free)
