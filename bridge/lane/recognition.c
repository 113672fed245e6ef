/* Telling a partition from another of the same name without topic ids, by a message that the lane has read.
 */
#include "base/limits.h"
#include "kafka/scan.h"
#include "lane/tenure.h"

enum {
    /* How far before a witness, or before a position that has none, messages are read. */
    NEIGHBOUR_OFFSETS = 32,
    /* How many messages around a witness's timestamp are searched for a copy of it. */
    COPY_SEARCH_OFFSETS = 10000,
};

static bool open_scan(Tenure *tenure, Journal place, OffsetRange range, Scan *scan, Error **error)
{
    if (tenure->recognizer == NULL)
        tenure->recognizer =
            kafka_reader_new(tenure->lane.kafka, &(ReaderOptions){.queue_bytes = MIB}, error);
    *scan = scan_of(tenure->recognizer, place.topic, place.partition, range);
    return tenure->recognizer != NULL;
}

/* From the first message with the witness's timestamp to the first with a later one. It is empty if there is
 * none of that timestamp, or if a later one comes first. */
static bool find_timestamp(const Tenure *tenure, Journal place, const Witness *witness, OffsetRange *range,
                           Error **error)
{
    *range = (OffsetRange){0};
    if (witness->timestamp_ms <= 0 || witness->timestamp_ms >= INT64_MAX / SECOND_US)
        return true;
    Kafka *kafka = tenure->lane.kafka;
    int64_t at_us = witness->timestamp_ms * MILLISECOND_US;
    /* In this order, a message that arrives between the two calls cannot open a range. */
    return kafka_offset_at(kafka, place.topic, place.partition, at_us, &range->start, error) &&
           kafka_offset_at(kafka, place.topic, place.partition, at_us + MILLISECOND_US, &range->end, error);
}

static bool is_compacted(const Tenure *tenure, const char *topic, bool *compacted, Error **error)
{
    g_autoptr(GHashTable) settings = kafka_topic_settings(tenure->lane.kafka, topic, error);
    if (settings == NULL)
        return false;
    const char *policy = g_hash_table_lookup(settings, "cleanup.policy");
    *compacted = policy == NULL || strstr(policy, "compact") != NULL;
    return true;
}

/* Sets `found` if a message has the witness's offset. */
static bool read_around(Tenure *tenure, Journal place, const Witness *witness, OffsetRange range, bool *found,
                        Recognition *recognition, Error **error)
{
    Scan scan;
    const Fetched *fetched;
    if (!open_scan(tenure, place, range, &scan, error))
        return false;
    while (scan_next(&scan, &fetched, error)) {
        if (fetched == NULL)
            return true;
        const Message *message = &fetched->message;
        *found = message->offset == witness->end - 1;
        bool too_new = message->offset >= witness->since && message->timestamp_ms > witness->newest_ms;
        if (*found)
            *recognition = witness_resembles(witness, message) ? PARTITION_SAME : PARTITION_OTHER;
        else if (too_new)
            *recognition = PARTITION_OTHER;
    }
    return false;
}

bool recognition_read(Tenure *tenure, Journal place, const Witness *witness, Recognition *recognition,
                      Error **error)
{
    *recognition = PARTITION_SAME;
    OffsetRange log;
    if (witness->end == 0)
        return true;
    if (!kafka_offsets(tenure->lane.kafka, place.topic, place.partition, &log, error))
        return false;
    /* A new partition starts at offset 0, so a witness that has expired speaks for the old one. */
    if (witness->end <= log.start)
        return true;
    if (witness->end > log.end) {
        *recognition = PARTITION_SHORTER;
        return true;
    }
    bool found = false;
    if (!read_around(tenure, place, witness, (OffsetRange){witness->end - 1, witness->end}, &found,
                     recognition, error))
        return false;
    if (found)
        return true;
    bool compacted = false;
    if (!is_compacted(tenure, place.topic, &compacted, error))
        return false;
    if (!compacted) {
        *recognition = PARTITION_OTHER;
        return true;
    }
    OffsetRange before = {MAX(log.start, witness->end - NEIGHBOUR_OFFSETS), witness->end};
    return read_around(tenure, place, witness, before, &found, recognition, error);
}

bool recognition_glance(Tenure *tenure, Journal place, const Witness *witness, Recognition *recognition,
                        Error **error)
{
    *recognition = PARTITION_SAME;
    if (witness->end == 0)
        return true;
    OffsetRange dated;
    if (!find_timestamp(tenure, place, witness, &dated, error))
        return false;
    if (dated.start < dated.end && dated.start < witness->end)
        return true;
    return recognition_read(tenure, place, witness, recognition, error);
}

bool recognition_learn(Tenure *tenure, Journal place, int64_t position, Witness *witness, Error **error)
{
    OffsetRange log;
    if (witness->end > 0 || position == 0)
        return true;
    if (!kafka_offsets(tenure->lane.kafka, place.topic, place.partition, &log, error))
        return false;
    if (position > log.end)
        return true;
    Scan scan;
    const Fetched *fetched;
    OffsetRange before = {MAX(log.start, position - NEIGHBOUR_OFFSETS), position};
    if (!open_scan(tenure, place, before, &scan, error))
        return false;
    while (scan_next(&scan, &fetched, error)) {
        if (fetched == NULL)
            return true;
        witness_take(witness, &fetched->message);
    }
    return false;
}

bool recognition_find_copy(Tenure *tenure, Journal place, const Witness *witness, bool *found, Error **error)
{
    OffsetRange dated, stable;
    if (witness->end == 0)
        return true;
    if (!find_timestamp(tenure, place, witness, &dated, error))
        return false;
    if (dated.start >= dated.end)
        return true;
    Scan scan;
    const Fetched *fetched;
    if (!open_scan(tenure, place, dated, &scan, error) ||
        !kafka_reader_stable_offsets(tenure->recognizer, place.topic, place.partition, &stable, error))
        return false;
    scan.left.end = MIN(MIN(dated.end, stable.end), dated.start + COPY_SEARCH_OFFSETS);
    while (scan_next(&scan, &fetched, error)) {
        if (fetched == NULL)
            return true;
        *found |= witness_resembles(witness, &fetched->message);
    }
    return false;
}
