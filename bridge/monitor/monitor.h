/* The monitor of a node: its probes, and a page and metrics that show the whole bridge. It only reads. */
#pragma once

#include "config/config.h"

/* Thread-safe. */
typedef struct Monitor Monitor;

/* Starts threads, so block signals first. With `http: off`, or a port that is taken, the result serves
 * nothing. An address beyond loopback without a token is ERROR_USAGE. */
Monitor *monitor_start(const Config *config, Error **error);
void monitor_free(Monitor *monitor);

/* A node is ready while it is a member of the group, with or without lanes. */
void monitor_set_ready(Monitor *monitor, bool ready);
/* How the nodes' configurations differ, or NULL if they agree. The text is copied. */
void monitor_set_disagreement(Monitor *monitor, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Monitor, monitor_free)
