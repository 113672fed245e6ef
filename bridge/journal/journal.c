#include "journal/journal.h"

#include "kafka/scan.h"

enum {
    FIRST_WINDOW_OFFSETS = 16,
    WINDOW_GROWTH = 16,
};

static bool find_last_in(Scan scan, Slice key, Buffer *value, Error **error)
{
    const Fetched *record;
    while (scan_next(&scan, &record, error)) {
        if (record == NULL)
            return true;
        if (slice_equal(record->message.key, key)) {
            value->size = 0;
            buffer_append(value, record->message.value);
        }
    }
    return false;
}

bool journal_find_last(KafkaReader *reader, Journal journal, OffsetRange range, const char *key,
                       Buffer *value, Error **error)
{
    value->size = 0;
    for (int64_t width = FIRST_WINDOW_OFFSETS; value->size == 0 && range.start < range.end;
         width *= WINDOW_GROWTH) {
        OffsetRange window = {MAX(range.start, range.end - width), range.end};
        if (!find_last_in(scan_of(reader, journal.topic, journal.partition, window), slice_of_text(key),
                          value, error))
            return false;
        range.end = window.start;
    }
    return true;
}

bool journal_append(KafkaWriter *writer, Journal journal, const char *key, RecordType *type,
                    RecordFormat format, const void *record, Landing *landing, Error **error)
{
    g_auto(Buffer) value = {0};
    record_encode(type, format, record, &value);
    Record entry = {journal.topic, journal.partition, slice_of_text(key), buffer_slice(&value), NULL, 0};
    return kafka_writer_append(writer, &entry, landing, error);
}
