/* The Kafka port: the cluster and its topics. With reader.h, writer.h and group.h it is all that the bridge
 * knows of Kafka. A call that gets no answer in time fails with ERROR_UNAVAILABLE. */
#pragma once

#include "base/error.h"
#include "base/message.h"

/* Thread-safe. It outlives the readers, writers and memberships made from it. */
typedef struct Kafka Kafka;

/* A KafkaPropertyCheck: refuses what librdkafka does not know, and what would break a guarantee. */
bool kafka_check_property(const char *name, const char *value, Error **error);
const char *kafka_library_version(void);
/* What the linked librdkafka is too old for, as a sentence; NULL if nothing. */
const char *kafka_library_shortfall(void);

/* Connects lazily, but runs the token command at once, if there is one. `properties` are the user's, and must
 * outlive the result. */
Kafka *kafka_new(GHashTable *properties, Error **error);
void kafka_free(Kafka *kafka);
/* From any thread: calls that wait, now or later, give up soon. */
void kafka_interrupt(Kafka *kafka);

#define TOPIC_ID_CHARS 32

typedef struct {
    int32_t partitions;          /* 0 if there is no such topic */
    char id[TOPIC_ID_CHARS + 1]; /* empty if the library or the broker has no topic ids */
} TopicInfo;

/* An empty id differs from none. */
bool topic_ids_differ(const char *a, const char *b);

/* Never creates the topic. */
bool kafka_describe_topic(Kafka *kafka, const char *topic, TopicInfo *info, Error **error);
/* The topic's settings in force, name to value. The caller owns the table. */
GHashTable *kafka_topic_settings(Kafka *kafka, const char *topic, Error **error);
/* The number in such a table, or `otherwise`. */
int64_t kafka_setting_number(GHashTable *settings, const char *name, int64_t otherwise);

#define SAFE_REPLICAS 3
#define SAFE_IN_SYNC_REPLICAS 2

typedef struct {
    int32_t brokers;  /* that are running */
    int32_t replicas; /* of the partition that has fewest */
} Replication;

bool kafka_replication(Kafka *kafka, const char *topic, Replication *replication, Error **error);
/* With SAFE_REPLICAS, or one on each broker of a smaller cluster, and a min.insync.replicas to match. Returns
 * once the topic can be used. One that exists is left as it is. A cluster that lets nobody choose those two
 * gives its own. If it does not allow the topic as it is asked for, the error's code is "topic_not_allowed".
 */
bool kafka_create_topic(Kafka *kafka, const char *topic, int32_t partitions, GHashTable *settings,
                        Error **error);
/* Fails as kafka_create_topic would, but creates nothing. */
bool kafka_try_topic(Kafka *kafka, const char *topic, int32_t partitions, GHashTable *settings,
                     Error **error);

/* Changes these settings together, leaves the others alone, and returns once they show. Before librdkafka 2.2
 * it is ERROR_REFUSED. */
bool kafka_alter_topic(Kafka *kafka, const char *topic, GHashTable *settings, Error **error);

typedef struct {
    int64_t start;
    int64_t end;
} OffsetRange;

/* From the log's start to its high watermark, so with open transactions. */
bool kafka_offsets(Kafka *kafka, const char *topic, int32_t partition, OffsetRange *range, Error **error);

/* Of the first message with this timestamp or a later one; INT64_MAX if there is none. */
bool kafka_offset_at(Kafka *kafka, const char *topic, int32_t partition, int64_t instant_us, int64_t *offset,
                     Error **error);

bool kafka_delete_before(Kafka *kafka, const char *topic, int32_t partition, int64_t offset, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kafka, kafka_free)
