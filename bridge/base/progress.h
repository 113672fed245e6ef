/* One line on standard error that counts long work. It appears only on a terminal, and only once the work
 * has taken a moment. `g_auto(Progress) progress = progress_begin(...)` wipes it when the scope ends. */
#pragma once

#include "base/instant.h"

typedef struct {
    const char *what;
    int64_t total;
    int64_t due_us;
    bool shown;
} Progress;

/* `what` follows the count, as in "lines checked". `total` is 0 if it is unknown. */
Progress progress_begin(const char *what, int64_t total);
/* Cheap enough to call for every item. */
void progress_update(Progress *progress, int64_t done);
void progress_end(Progress *progress);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_end)
