/* Reads the committed messages of one range of a partition: to its end, never merely to what is there now. */
#pragma once

#include "kafka/reader.h"

typedef struct {
    KafkaReader *reader;
    const char *topic;
    int32_t partition;
    OffsetRange left;
    const Fetched *fetched;
    size_t count;
    bool started;
} Scan;

/* The scan has the reader to itself until the reader is next used. */
Scan scan_of(KafkaReader *reader, const char *topic, int32_t partition, OffsetRange range);
/* Sets `next` to a message, valid until the next call, or to NULL at the range's end. */
bool scan_next(Scan *scan, const Fetched **next, Error **error);
