/* Samples a topic from its end backwards, in rounds, since tombstones, markers and compaction leave gaps. */
#include <inttypes.h>

#include "base/instant.h"
#include "base/limits.h"
#include "draft/samples.h"
#include "kafka/reader.h"

#define WAIT_US (100 * MILLISECOND_US)

typedef struct {
    OffsetRange unread;
    int64_t round_end; /* 0 once this round has read it */
} Partition;

typedef struct {
    Samples *samples;
    KafkaReader *reader;
    const char *topic;
    GArray *headers;
    Partition *partitions;
    int32_t partition_count;
    int32_t reading; /* how many this round still waits for */
    int64_t deadline_us;
} Sampler;

static bool goes_on(const Sampler *sampler)
{
    return !samples_full(sampler->samples) && g_get_monotonic_time() < sampler->deadline_us;
}

static bool begin_round(Sampler *sampler, int64_t reach, Error **error)
{
    kafka_reader_clear(sampler->reader);
    for (int32_t i = 0; i < sampler->partition_count; i++) {
        Partition *partition = &sampler->partitions[i];
        if (partition->unread.start >= partition->unread.end)
            continue;
        partition->round_end = partition->unread.end;
        partition->unread.end = MAX(partition->unread.start, partition->unread.end - reach);
        sampler->reading++;
        if (!kafka_reader_add(sampler->reader, sampler->topic, i, partition->unread.end, partition, error))
            return false;
    }
    return true;
}

static bool take(Sampler *sampler, const Fetched *fetched, Error **error)
{
    Partition *partition = fetched->tag;
    const Message *message = &fetched->message;
    if (!fetched->at_end && message->offset < partition->round_end && message->value.data != NULL) {
        g_autofree char *place = g_strdup_printf("%s partition %d offset %" PRId64, sampler->topic,
                                                 message->partition, message->offset);
        Message lasting = *message;
        lasting.topic = sampler->topic;
        kafka_fetched_headers(fetched, sampler->headers);
        lasting.headers = (const MessageHeader *)sampler->headers->data;
        lasting.header_count = sampler->headers->len;
        if (!samples_add(sampler->samples, place, &lasting, error))
            return false;
    }
    if (partition->round_end > 0 && message->offset + !fetched->at_end >= partition->round_end) {
        partition->round_end = 0;
        sampler->reading--;
    }
    return true;
}

static bool read_rounds(Sampler *sampler, Error **error)
{
    int64_t reach = MAX(1, sampler->samples->wanted / sampler->partition_count);
    for (; goes_on(sampler); reach *= 2) {
        if (!begin_round(sampler, reach, error))
            return false;
        if (sampler->reading == 0)
            break;
        while (sampler->reading > 0 && goes_on(sampler)) {
            const Fetched *fetched = NULL;
            size_t count = 0;
            if (!kafka_reader_fetch(sampler->reader, WAIT_US, &fetched, &count, error))
                return false;
            for (size_t i = 0; i < count && !samples_full(sampler->samples); i++) {
                if (!take(sampler, &fetched[i], error))
                    return false;
            }
        }
    }
    return true;
}

static bool find_ends(Sampler *sampler, Error **error)
{
    for (int32_t i = 0; i < sampler->partition_count; i++) {
        if (!kafka_reader_stable_offsets(sampler->reader, sampler->topic, i, &sampler->partitions[i].unread,
                                         error))
            return false;
    }
    sampler->deadline_us = g_get_monotonic_time() + SAMPLING_SECONDS_MAX * SECOND_US;
    return true;
}

bool samples_read_topic(Samples *samples, Kafka *kafka, const char *topic, Error **error)
{
    TopicInfo info;
    if (!kafka_describe_topic(kafka, topic, &info, error))
        return false;
    if (info.partitions == 0) {
        error_raise(error, ERROR_FAILED, "topic_missing", "there is no topic {topic}",
                    fact_text("topic", topic));
        return error_hint(error, "check --topic and --brokers, or give a file of samples");
    }
    samples->source.bytes = samples->source.count = 0;
    samples->source.needs_keys = info.partitions > 1;
    g_autofree Partition *partitions = g_new0(Partition, info.partitions);
    g_autoptr(KafkaReader) reader =
        kafka_reader_new(kafka, &(ReaderOptions){.queue_bytes = SAMPLE_BYTES_MAX}, error);
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(MessageHeader));
    Sampler sampler = {samples, reader, topic, headers, partitions, .partition_count = info.partitions};
    if (reader == NULL || !find_ends(&sampler, error) || !read_rounds(&sampler, error))
        return false;
    if (samples->source.count > 0)
        return true;
    error_raise(error, ERROR_FAILED, "no_samples", "{topic} gave no messages to sample",
                fact_text("topic", topic));
    return error_hint(error, "produce some first, or give a file of samples as well");
}
