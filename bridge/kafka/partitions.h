/* Adding partitions, and where producers other than Java's put a key. */
#pragma once

#include "kafka/kafka.h"

/* Returns once it has so many, and all can be used. */
bool kafka_grow_topic(Kafka *kafka, const char *topic, int32_t partitions, Error **error);
/* As librdkafka's default partitioner, by CRC-32. */
int32_t kafka_partition_by_crc32(Slice key, int32_t partitions);
