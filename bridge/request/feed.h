/* One datasource's way from its delta queue, through a view, to a sink. */
#pragma once

#include "base/progress.h"
#include "luw/delta_queue.h"
#include "request/sink.h"

typedef struct {
    const Datasource *datasource;
    DeltaQueue *queue; /* the caller sets it, and the feed owns it */
    Shape *shape;
    Buffer request; /* its id, encoded for the rows */
    Progress *progress;
    int64_t rows_read;
} Feed;

Feed *feed_new(const Datasource *datasource, const ViewOptions *view, const char *request, Progress *progress,
               Error **error);
void feed_free(Feed *feed);

/* Gives `sink` the LUWs after `*position` up to `to`, finishes it, and moves `position` on. It stops early,
 * on an LUW's edge, once it has read `bytes_max`. */
bool feed_deltas(Feed *feed, Pointer *position, const Pointer *to, int64_t bytes_max, RowSink *sink,
                 Error **error);

/* All of them into the spool; adds to `rows`. */
bool feed_spool(Feed *feed, const Pointer *from, const Pointer *to, Spool *spool, int64_t *rows,
                Error **error);
/* As many as suit one transaction, to the sink's topic; adds to `rows`. */
bool feed_topic(Feed *feed, Pointer *position, const Pointer *to, KafkaWriter *writer,
                const SinkOptions *options, int64_t *rows, Error **error);
/* That topic must exist, and be neither the bridge's own nor a posting topic. */
bool feed_check_topic(const Feed *feed, const SinkOptions *options, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)
