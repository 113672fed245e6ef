/* What `new` prints: what it found, what it wrote, and the next commands. */
#pragma once

#include "cli/command.h"
#include "draft/save.h"

/* `file` is that of the samples, or NULL; `paths` are those that draft_save gave. */
void new_report(Invocation *call, const Draft *draft, const DraftTrial *trial, const char *file,
                const GPtrArray *paths);
