/* The sink `topic`: one message per row, keyed by the shape's key, in the writer's open transaction. */
#pragma once

#include "journal/bridge.h"
#include "kafka/writer.h"
#include "request/sink.h"

/* A topic, and what its messages start with. */
typedef struct {
    char *name;
    Buffer key_framing;
    Buffer value_framing;
} TopicTarget;

/* Into one of all zeroes, which the caller clears whatever the result. It registers the schemas if the format
 * needs that. The topic must exist, and be neither the bridge's own nor a posting topic. */
bool topic_target_prepare(TopicTarget *target, const Bridge *bridge, const Datasource *datasource,
                          const Shape *shape, const SinkOptions *options, Error **error);
void topic_target_clear(TopicTarget *target);

RowSink *topic_sink_new(KafkaWriter *writer, const TopicTarget *target, const Shape *shape,
                        const SinkOptions *options);
