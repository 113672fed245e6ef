#include "base/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define REDRAW_US (200 * MILLISECOND_US)
#define WIPE_LINE "\r\033[K"

Progress progress_begin(const char *what, int64_t total)
{
    bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (Progress){.what = what,
                      .total = total,
                      .due_us = terminal ? g_get_monotonic_time() + REDRAW_US : INSTANT_NEVER};
}

void progress_update(Progress *progress, int64_t done)
{
    if (progress->due_us == INSTANT_NEVER || g_get_monotonic_time() < progress->due_us)
        return;
    progress->due_us = g_get_monotonic_time() + REDRAW_US;
    progress->shown = true;
    if (progress->total > 0)
        fprintf(stderr, WIPE_LINE "%" PRId64 " of %" PRId64 " %s (%" PRId64 "%%)", done, progress->total,
                progress->what, done * 100 / progress->total);
    else
        fprintf(stderr, WIPE_LINE "%" PRId64 " %s", done, progress->what);
}

void progress_end(Progress *progress)
{
    if (progress->shown)
        fputs(WIPE_LINE, stderr);
    progress->shown = false;
}
