/* reader.h, on the fake cluster. */
#include "kafka/reader.h"

#include <inttypes.h>

#include "fake/cluster.h"
#include "fake/network.h"
#include "world/dice.h"

enum {
    FETCH_MESSAGES_MAX = 32,
};

typedef struct {
    const char *topic;
    int32_t number;
    Partition *partition; /* NULL until there is one */
    int64_t position;
    int64_t reported_end; /* the same end is told only once */
    void *tag;
} Source;

struct KafkaReader {
    Thread *thread;
    GArray *sources;
    size_t count;
    Fetched fetched[FETCH_MESSAGES_MAX + 1];
};

KafkaReader *kafka_reader_new(G_GNUC_UNUSED Kafka *kafka, G_GNUC_UNUSED const ReaderOptions *options,
                              G_GNUC_UNUSED Error **error)
{
    KafkaReader *reader = g_new(KafkaReader, 1);
    reader->thread = thread_current();
    reader->sources = g_array_new(false, false, sizeof(Source));
    reader->count = 0;
    return reader;
}

/* Each has its own copy of the value, so that the sanitizers see a use after the next call. */
static void release_messages(KafkaReader *reader)
{
    for (; reader->count > 0; reader->count--)
        g_free((void *)reader->fetched[reader->count - 1].message.value.data);
}

void kafka_reader_clear(KafkaReader *reader)
{
    release_messages(reader);
    for (guint i = 0; i < reader->sources->len; i++) {
        const Partition *partition = g_array_index(reader->sources, Source, i).partition;
        if (partition != NULL)
            g_ptr_array_remove(partition->readers, reader->thread);
    }
    g_array_set_size(reader->sources, 0);
}

void kafka_reader_free(KafkaReader *reader)
{
    if (reader == NULL)
        return;
    kafka_reader_clear(reader);
    g_array_unref(reader->sources);
    g_free(reader);
}

static bool attach(const KafkaReader *reader, Source *source)
{
    if (source->partition != NULL)
        return true;
    source->partition = cluster_partition(source->topic, source->number);
    if (source->partition != NULL)
        g_ptr_array_add(source->partition->readers, reader->thread);
    return source->partition != NULL;
}

/* librdkafka may report a missing partition, or wait for it in silence. */
bool kafka_reader_add(KafkaReader *reader, const char *topic, int32_t partition, int64_t offset, void *tag,
                      Error **error)
{
    Source source = {g_intern_string(topic), partition, NULL, offset, -1, tag};
    if (!attach(reader, &source) && dice_chance(0.5))
        return error_raise(error, ERROR_FAILED, "partition_missing", "{topic} has no partition {partition}",
                           fact_text("topic", topic), fact_number("partition", partition));
    g_array_append_val(reader->sources, source);
    return true;
}

static bool is_out_of_range(const Source *source)
{
    return source->position < source->partition->start || source->position > source->partition->end;
}

static bool has_news(const Source *source)
{
    int64_t end = partition_stable_end(source->partition);
    return is_out_of_range(source) || (source->position <= end && source->reported_end != end);
}

static Source *source_with_news(const KafkaReader *reader)
{
    guint count = reader->sources->len, first = count > 1 ? (guint)dice_between(0, count - 1) : 0;
    for (guint i = 0; i < count; i++) {
        Source *source = &g_array_index(reader->sources, Source, (first + i) % count);
        if (attach(reader, source) && has_news(source))
            return source;
    }
    return NULL;
}

static void hand_out(KafkaReader *reader, const Source *source, const Entry *entry)
{
    Fetched *fetched = &reader->fetched[reader->count++];
    *fetched = (Fetched){entry->message, .tag = source->tag, .native = (void *)entry};
    fetched->message.headers = NULL;
    fetched->message.header_count = 0;
    Slice value = entry->message.value;
    if (value.data != NULL)
        fetched->message.value.data = memcpy(g_malloc(MAX(value.size, 1)), value.data, value.size);
}

static void take_messages(KafkaReader *reader, Source *source)
{
    const Partition *partition = source->partition;
    int64_t end = partition_stable_end(partition);
    size_t wanted = dice_chance(0.7) ? FETCH_MESSAGES_MAX : (size_t)dice_between(1, 4);
    for (guint i = partition_seek(partition, source->position); i < partition->entries->len; i++) {
        const Entry *entry = partition->entries->pdata[i];
        if (entry->message.offset >= end || reader->count == wanted)
            break;
        source->position = entry->message.offset + 1;
        if (entry->transaction == NULL || entry->transaction->state == TRANSACTION_COMMITTED)
            hand_out(reader, source, entry);
    }
    if (reader->count == wanted)
        return;
    source->position = source->reported_end = end;
    reader->fetched[reader->count++] = (Fetched){
        {partition->topic->name, partition->number, .offset = end}, .at_end = true, .tag = source->tag};
}

bool kafka_reader_fetch(KafkaReader *reader, int64_t wait_us, const Fetched **fetched, size_t *count,
                        Error **error)
{
    release_messages(reader);
    *fetched = reader->fetched;
    *count = 0;
    Source *source = source_with_news(reader);
    if (source == NULL && wait_us > 0) {
        thread_nap(wait_us);
        source = source_with_news(reader);
    }
    if (source == NULL)
        return network_alive(error);
    if (!network_send(EXPOSURE_ASKING, error))
        return false;
    if (is_out_of_range(source))
        return error_raise(
            error, ERROR_FAILED, "kafka_failed", "reading {topic}: offset {offset} is out of range",
            fact_text("topic", source->partition->topic->name), fact_number("offset", source->position));
    take_messages(reader, source);
    *count = reader->count;
    return true;
}

void kafka_fetched_headers(const Fetched *fetched, GArray *headers)
{
    const Message *message = &((const Entry *)fetched->native)->message;
    g_array_append_vals(g_array_set_size(headers, 0), message->headers, (guint)message->header_count);
}
