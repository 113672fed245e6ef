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
    /* Only for a scan of the latest records. A lap is the reading up to an end that it has taken. */
    bool reads_on;
    int64_t lap_began_us;
    int quick_laps; /* in a row */
    int slow_laps;
} Scan;

/* The scan has the reader to itself until the reader is next used. */
Scan scan_of(KafkaReader *reader, const char *topic, int32_t partition, OffsetRange range);
/* For a compacted partition that others may be writing to. Compaction can remove a record of the range in
 * favour of one beyond it, so this scan moves `left.end` on until it has caught up. It gives each key's
 * record as of the range's end, or a later one, whatever the topic's min.compaction.lag.ms is. */
Scan scan_of_latest(KafkaReader *reader, const char *topic, int32_t partition, OffsetRange range);
/* Sets `next` to a message, valid until the next call, or to NULL at the range's end. */
bool scan_next(Scan *scan, const Fetched **next, Error **error);
