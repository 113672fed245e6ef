/* The parts of the port that ask no cluster. The simulator replaces the others. */
#include <librdkafka/rdkafka.h>

#include "kafka/partitions.h"
#include "kafka/writer.h"

int64_t kafka_setting_number(GHashTable *settings, const char *name, int64_t otherwise)
{
    const char *text = g_hash_table_lookup(settings, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

bool topic_ids_differ(const char *a, const char *b)
{
    return a[0] != '\0' && b[0] != '\0' && !g_str_equal(a, b);
}

int32_t kafka_partition_of(Slice key, int32_t partitions)
{
    return rd_kafka_msg_partitioner_murmur2(NULL, key.data, key.size, partitions, NULL, NULL);
}

int32_t kafka_partition_by_crc32(Slice key, int32_t partitions)
{
    return rd_kafka_msg_partitioner_consistent(NULL, key.data, key.size, partitions, NULL, NULL);
}
