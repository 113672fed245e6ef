/* A journal: keyed records in one partition of a compacted topic. Its writer fences its predecessor, reads to
 * the high watermark, and only then commits. */
#pragma once

#include "journal/record.h"
#include "kafka/reader.h"
#include "kafka/writer.h"

typedef struct {
    const char *topic;
    int32_t partition;
} Journal;

/* Sets `value` to the last record with this key within `range`, reading from the end; empty if there is none.
 */
bool journal_find_last(KafkaReader *reader, Journal journal, OffsetRange range, const char *key,
                       Buffer *value, Error **error);
bool journal_append(KafkaWriter *writer, Journal journal, const char *key, RecordType *type,
                    RecordFormat format, const void *record, Landing *landing, Error **error);
