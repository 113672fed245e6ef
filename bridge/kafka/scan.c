#include "kafka/scan.h"

#include <inttypes.h>

#include "base/instant.h"

#define WAIT_US (100 * MILLISECOND_US)
/* Longer than a transaction can stay open by default. */
#define SILENCE_MAX_US (75 * SECOND_US)

Scan scan_of(KafkaReader *reader, const char *topic, int32_t partition, OffsetRange range)
{
    return (Scan){.reader = reader, .topic = topic, .partition = partition, .left = range};
}

static bool fetch_more(Scan *scan, Error **error)
{
    if (!scan->started) {
        scan->started = true;
        kafka_reader_clear(scan->reader);
        if (!kafka_reader_add(scan->reader, scan->topic, scan->partition, scan->left.start, NULL, error))
            return false;
    }
    for (int64_t silence_us = 0; scan->count == 0; silence_us += WAIT_US) {
        if (silence_us >= SILENCE_MAX_US) {
            error_set(error, ERROR_UNAVAILABLE, "%s partition %d gives nothing after offset %" PRId64,
                      scan->topic, scan->partition, scan->left.start);
            return error_hint(error,
                              "its broker is away, or another producer has left a transaction open there");
        }
        if (!kafka_reader_fetch(scan->reader, WAIT_US, &scan->fetched, &scan->count, error))
            return false;
    }
    return true;
}

bool scan_next(Scan *scan, const Fetched **next, Error **error)
{
    *next = NULL;
    while (*next == NULL && scan->left.start < scan->left.end) {
        if (scan->count == 0 && !fetch_more(scan, error))
            return false;
        const Fetched *fetched = scan->fetched++;
        scan->count--;
        scan->left.start = fetched->message.offset + (fetched->at_end ? 0 : 1);
        if (!fetched->at_end && fetched->message.offset < scan->left.end)
            *next = fetched;
    }
    if (*next == NULL)
        kafka_reader_clear(scan->reader);
    return true;
}
