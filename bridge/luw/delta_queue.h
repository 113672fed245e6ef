/* A datasource's delta queue as a reader sees it: in each lane, the LUWs from the log's start to a
 * checkpoint. */
#pragma once

#include "journal/checkpoint.h"
#include "luw/luw_reader.h"

typedef struct {
    OffsetRange range; /* ends after the checkpoint's last LUW */
    int64_t last_luw;
    int64_t last_tid;
} QueueLane;

typedef struct {
    char *datasource;
    char *topic;
    int32_t lane_count;
    QueueLane *lanes;
} DeltaQueue;

/* `checkpoints` has one for each lane, and is the cut. */
DeltaQueue *delta_queue_at(Kafka *kafka, const Config *config, const char *datasource,
                           const GPtrArray *checkpoints, Error **error);
void delta_queue_free(DeltaQueue *queue);

/* Sets `luw` to the number of the LUW with this TID. If the queue has none, the error is ERROR_USAGE. */
bool delta_queue_find(const DeltaQueue *queue, KafkaReader *reader, Tid tid, int64_t *luw, Error **error);
/* From the LUW at `from` to the cut. */
LuwReader *delta_queue_read(const DeltaQueue *queue, KafkaReader *reader, Tid from);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeltaQueue, delta_queue_free)
