/* A Kafka message as the rest of the bridge sees it. Its bytes are borrowed from whoever handed it out. */
#pragma once

#include "base/buffer.h"

typedef struct {
    const char *name;
    Slice value;
} MessageHeader;

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms; /* -1 if it has none */
    Slice key;
    Slice value;
    const MessageHeader *headers; /* only where they may matter: a schema's id, or a change of key */
    size_t header_count;
    bool mended; /* its value is an operator's, and in JSON whatever the application's encoding */
} Message;
