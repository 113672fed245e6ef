/* kafka.h, partitions.h and the committed offsets of group.h, on the fake cluster. */
#include "fake/cluster.h"
#include "fake/network.h"
#include "kafka/group.h"
#include "kafka/partitions.h"
#include "kafka/reader.h"

struct Kafka {
    GHashTable *properties;
};

Kafka *kafka_new(GHashTable *properties, G_GNUC_UNUSED Error **error)
{
    return g_memdup2(&(Kafka){properties}, sizeof(Kafka));
}

void kafka_free(Kafka *kafka)
{
    g_free(kafka);
}

void kafka_interrupt(G_GNUC_UNUSED Kafka *kafka)
{
    g_error("signals are not simulated");
}

static Partition *reach(const char *topic, int32_t number, Exposure exposure, Error **error)
{
    if (!network_send(exposure, error))
        return NULL;
    Partition *partition = cluster_partition(topic, number);
    if (partition == NULL)
        error_raise(error, ERROR_FAILED, "partition_missing", "{topic} has no partition {partition}",
                    fact_text("topic", topic), fact_number("partition", number));
    return partition;
}

bool kafka_describe_topic(G_GNUC_UNUSED Kafka *kafka, const char *topic, TopicInfo *info, Error **error)
{
    *info = (TopicInfo){0};
    if (!network_send(EXPOSURE_ASKING, error))
        return false;
    const Topic *found = cluster_topic(topic);
    if (found != NULL) {
        info->partitions = (int32_t)found->partitions->len;
        g_snprintf(info->id, sizeof info->id, "%032x", found->id);
    }
    return true;
}

static void copy_setting(void *name, void *value, void *settings)
{
    g_hash_table_insert(settings, g_strdup(name), g_strdup(value));
}

GHashTable *kafka_topic_settings(G_GNUC_UNUSED Kafka *kafka, const char *topic, Error **error)
{
    const Partition *first = reach(topic, 0, EXPOSURE_ASKING, error);
    if (first == NULL)
        return NULL;
    GHashTable *settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_foreach(first->topic->settings, copy_setting, settings);
    return settings;
}

bool kafka_replication(G_GNUC_UNUSED Kafka *kafka, const char *topic, Replication *replication, Error **error)
{
    *replication = (Replication){SAFE_REPLICAS, SAFE_REPLICAS};
    return reach(topic, 0, EXPOSURE_ASKING, error) != NULL;
}

bool kafka_create_topic(G_GNUC_UNUSED Kafka *kafka, const char *topic, int32_t partitions,
                        GHashTable *settings, Error **error)
{
    if (!network_send(EXPOSURE_WRITING, error))
        return false;
    if (cluster_topic(topic) == NULL)
        g_hash_table_foreach(settings, copy_setting, cluster_create_topic(topic, partitions)->settings);
    return network_answer(EXPOSURE_WRITING, error);
}

bool kafka_alter_topic(G_GNUC_UNUSED Kafka *kafka, const char *topic, GHashTable *settings, Error **error)
{
    const Partition *first = reach(topic, 0, EXPOSURE_WRITING, error);
    if (first != NULL)
        g_hash_table_foreach(settings, copy_setting, first->topic->settings);
    return first != NULL && network_answer(EXPOSURE_WRITING, error);
}

bool kafka_grow_topic(G_GNUC_UNUSED Kafka *kafka, const char *topic, int32_t partitions, Error **error)
{
    const Partition *first = reach(topic, 0, EXPOSURE_WRITING, error);
    if (first != NULL)
        topic_grow(first->topic, partitions);
    return first != NULL && network_answer(EXPOSURE_WRITING, error);
}

bool kafka_offsets(G_GNUC_UNUSED Kafka *kafka, const char *topic, int32_t partition, OffsetRange *range,
                   Error **error)
{
    const Partition *log = reach(topic, partition, EXPOSURE_ASKING, error);
    if (log != NULL)
        *range = (OffsetRange){log->start, log->end};
    return log != NULL && network_answer(EXPOSURE_ASKING, error);
}

bool kafka_reader_stable_offsets(G_GNUC_UNUSED KafkaReader *reader, const char *topic, int32_t partition,
                                 OffsetRange *range, Error **error)
{
    const Partition *log = reach(topic, partition, EXPOSURE_ASKING, error);
    if (log != NULL)
        *range = (OffsetRange){log->start, partition_stable_end(log)};
    return log != NULL && network_answer(EXPOSURE_ASKING, error);
}

bool kafka_offset_at(G_GNUC_UNUSED Kafka *kafka, const char *topic, int32_t partition, int64_t instant_us,
                     int64_t *offset, Error **error)
{
    const Partition *log = reach(topic, partition, EXPOSURE_ASKING, error);
    *offset = INT64_MAX;
    for (guint i = 0; log != NULL && *offset == INT64_MAX && i < log->entries->len; i++) {
        const Message *message = &((const Entry *)log->entries->pdata[i])->message;
        if (message->timestamp_ms >= instant_us / MILLISECOND_US)
            *offset = message->offset;
    }
    for (guint i = 0; log != NULL && i < log->markers->len; i++) {
        const Marker *marker = &g_array_index(log->markers, Marker, i);
        if (marker->offset >= log->start && marker->timestamp_ms >= instant_us / MILLISECOND_US)
            *offset = MIN(*offset, marker->offset);
    }
    return log != NULL;
}

bool kafka_delete_before(G_GNUC_UNUSED Kafka *kafka, const char *topic, int32_t partition, int64_t offset,
                         Error **error)
{
    Partition *log = reach(topic, partition, EXPOSURE_WRITING, error);
    if (log == NULL)
        return false;
    if (topic_compacts(log->topic))
        return error_raise(error, ERROR_FAILED, "kafka_failed", "topic {topic}: policy violation",
                           fact_text("topic", topic));
    if (offset > log->end)
        return error_raise(error, ERROR_FAILED, "kafka_failed", "topic {topic}: offset out of range",
                           fact_text("topic", topic));
    partition_delete_before(log, offset);
    return network_answer(EXPOSURE_WRITING, error);
}

static char *position_key(const char *group, const Position *position)
{
    return g_strdup_printf("%s %s %d", group, position->topic, position->partition);
}

bool kafka_try_topic(G_GNUC_UNUSED Kafka *kafka, G_GNUC_UNUSED const char *topic,
                     G_GNUC_UNUSED int32_t partitions, G_GNUC_UNUSED GHashTable *settings, Error **error)
{
    return network_send(EXPOSURE_ASKING, error);
}

/* The simulator's nodes are all of one release, and have no group of Kafka's. */
GHashTable *kafka_group_members(G_GNUC_UNUSED Kafka *kafka, G_GNUC_UNUSED const char *group, Error **error)
{
    return network_send(EXPOSURE_ASKING, error) ? g_hash_table_new(NULL, NULL) : NULL;
}

bool kafka_group_offsets(G_GNUC_UNUSED Kafka *kafka, const char *group, Position *positions, size_t count,
                         Error **error)
{
    if (!network_send(EXPOSURE_ASKING, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *key = position_key(group, &positions[i]);
        positions[i].offset =
            (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(cluster_group_offsets(), key)) - 1;
    }
    return true;
}

bool kafka_group_set_offsets(G_GNUC_UNUSED Kafka *kafka, const char *group, const Position *positions,
                             size_t count, Error **error)
{
    if (!network_send(EXPOSURE_ASKING, error))
        return false;
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(cluster_group_offsets(), position_key(group, &positions[i]),
                            GSIZE_TO_POINTER(positions[i].offset + 1));
    return true;
}

/* The simulator hands lanes to nodes itself, so no group has members. */
bool kafka_group_owner(G_GNUC_UNUSED Kafka *kafka, G_GNUC_UNUSED const char *group,
                       G_GNUC_UNUSED const char *topic, G_GNUC_UNUSED int32_t partition, char **member,
                       Error **error)
{
    *member = NULL;
    return network_send(EXPOSURE_ASKING, error);
}
