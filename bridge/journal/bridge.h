/* A bridge as a client sees it: its configuration, and its topics in Kafka. For one thread. */
#pragma once

#include "config/config.h"
#include "kafka/reader.h"

typedef struct {
    const Config *config;
    Kafka *kafka;
    KafkaReader *reader; /* for one scan at a time */
} Bridge;
