/* The sinks `out` and `exec`. Nothing shows until all rows are written. */
#pragma once

#include "request/sink.h"

typedef struct Spool Spool;

/* Fails early if the output cannot be made. */
Spool *spool_new(const SinkOptions *options, Error **error);
/* Removes whatever was not delivered. */
void spool_free(Spool *spool);
/* The file for one datasource. Once the sink is finished, its rows are safe on disk, if that is where
 * they are to stay. */
RowSink *spool_sink(Spool *spool, const char *datasource, const Shape *shape, Error **error);
/* Descriptors that a loader is to inherit. They stay the caller's. */
void spool_share_locks(Spool *spool, const GArray *locks);
/* Puts the output in place; or copies it to standard output, a pipe or a device; or runs the loader, and
 * fails unless that reads the rows and exits with 0. `pointer` may be NULL. */
bool spool_deliver(Spool *spool, const char *request, const char *pointer, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)
