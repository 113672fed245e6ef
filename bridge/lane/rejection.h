/* The rejected topic: each posting that does not fit, byte for byte, with the reason and its origin. */
#pragma once

#include "journal/checkpoint.h"
#include "lane/staged.h"

typedef struct {
    Kafka *kafka;
    KafkaWriter *writer;
    char *topic;
    int32_t partition;
    int64_t message_bytes; /* the topic's limit; 0 until it is first needed */
} Rejections;

bool rejections_append(Rejections *rejections, const InputMark *source, const Staged *posting, Error **error);
