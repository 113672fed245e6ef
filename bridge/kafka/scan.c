#include "kafka/scan.h"

#include <inttypes.h>

#include "base/instant.h"

#define WAIT_US (100 * MILLISECOND_US)
/* Longer than a transaction can stay open by default. */
#define SILENCE_MAX_US (75 * SECOND_US)
/* A scan of the latest records may never see a busy partition stand still, so it also ends after so many
 * quick laps in a row. For it to miss a key then, the broker must have closed a new segment and compacted it
 * during every one of them. */
#define QUICK_LAPS 5
#define QUICK_LAP_US (10 * SECOND_US)
/* It fails after so many laps that were not quick. */
#define SLOW_LAPS_MAX 20

Scan scan_of(KafkaReader *reader, const char *topic, int32_t partition, OffsetRange range)
{
    return (Scan){.reader = reader, .topic = topic, .partition = partition, .left = range};
}

Scan scan_of_latest(KafkaReader *reader, const char *topic, int32_t partition, OffsetRange range)
{
    Scan scan = scan_of(reader, topic, partition, range);
    scan.reads_on = true;
    scan.lap_began_us = g_get_monotonic_time();
    return scan;
}

/* Compaction knows only records before the stable end, so all that replaced the ones read so far lie there.
 */
static bool begin_lap(Scan *scan, Error **error)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us - scan->lap_began_us < QUICK_LAP_US) {
        scan->quick_laps++;
    } else {
        scan->quick_laps = 0;
        scan->slow_laps++;
    }
    scan->lap_began_us = now_us;
    if (scan->quick_laps == QUICK_LAPS)
        return true;
    if (scan->slow_laps > SLOW_LAPS_MAX) {
        error_raise(error, ERROR_UNAVAILABLE, "reading_outrun",
                    "{topic} partition {partition} grows as fast as it is read here",
                    fact_text("topic", scan->topic), fact_number("partition", scan->partition));
        return error_hint(error, "try again, from a machine that is nearer to the brokers");
    }
    OffsetRange stable;
    if (!kafka_reader_stable_offsets(scan->reader, scan->topic, scan->partition, &stable, error))
        return false;
    scan->left.end = MAX(scan->left.end, stable.end);
    return true;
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
            error_raise(error, ERROR_UNAVAILABLE, "partition_silent",
                        "{topic} partition {partition} gives nothing after offset {offset}",
                        fact_text("topic", scan->topic), fact_number("partition", scan->partition),
                        fact_number("offset", scan->left.start));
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
        /* A scan that meets the stable end has caught up, and need not ask. */
        bool ends_lap = scan->reads_on && !fetched->at_end && scan->left.start >= scan->left.end;
        if (ends_lap && !begin_lap(scan, error))
            return false;
        if (!fetched->at_end && fetched->message.offset < scan->left.end)
            *next = fetched;
    }
    if (*next == NULL)
        kafka_reader_clear(scan->reader);
    return true;
}
