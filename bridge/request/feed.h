/* One datasource's way from its delta queue, through a view, to a sink. */
#pragma once

#include "base/progress.h"
#include "luw/delta_queue.h"
#include "request/spool.h"
#include "request/topic_sink.h"
#include "setup/origin.h"

typedef struct {
    const Datasource *datasource;
    DeltaQueue *queue; /* the caller sets it, and the feed owns it */
    Shape *shape;
    /* Of Selection. A row must be in one of each list that is not empty. */
    GPtrArray *covered; /* by the destination's inits */
    GPtrArray *chosen;  /* for this request */
    Origin origin;      /* if it has a `from`, the feed gives a state and not LUWs */
    Buffer request;     /* its id, encoded for the rows */
    TopicTarget target; /* once feed_prepare_topic has passed */
    Progress *progress;
    int64_t rows_read;
} Feed;

Feed *feed_new(const Datasource *datasource, const ViewOptions *view, const char *request, Progress *progress,
               Error **error);
void feed_free(Feed *feed);
bool feed_select(GPtrArray *selections, const Datasource *datasource, const GPtrArray *conditions,
                 Error **error);

/* Gives `sink` the LUWs between the pointers, or the state at `to`, and finishes it. */
bool feed_all(Feed *feed, const Pointer *from, const Pointer *to, RowSink *sink, Error **error);
/* All of them into the spool; adds to `rows`. */
bool feed_spool(Feed *feed, const Pointer *from, const Pointer *to, Spool *spool, int64_t *rows,
                Error **error);

/* Comes before the next two, and does what topic_target_prepare says. */
bool feed_prepare_topic(Feed *feed, const SinkOptions *options, Error **error);
/* As many as suit one transaction, to the sink's topic; adds to `rows`. */
bool feed_topic(Feed *feed, Pointer *position, const Pointer *to, KafkaWriter *writer,
                const SinkOptions *options, int64_t *rows, Error **error);
RowSink *feed_topic_sink(const Feed *feed, KafkaWriter *writer, const SinkOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)
