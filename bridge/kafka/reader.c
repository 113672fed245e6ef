#include "kafka/reader.h"

#include "base/limits.h"
#include "kafka/client.h"

enum {
    FETCH_MESSAGES_MAX = 500,
    /* What librdkafka keeps for a fetched message beside its bytes. */
    MESSAGE_OVERHEAD_BYTES = 512,
    /* The end of a partition is reported only when a fetch has waited this long for more. */
    FOLLOW_WAIT_MS = 250,
    SCAN_WAIT_MS = 5,
};

typedef struct {
    rd_kafka_topic_t *topic;
    const char *name;
    int32_t partition;
    void *tag;
} Source;

struct KafkaReader {
    Client client;
    Waker *waker;
    rd_kafka_queue_t *queue;
    GArray *sources;
    size_t count;
    rd_kafka_message_t *messages[FETCH_MESSAGES_MAX];
    Fetched fetched[FETCH_MESSAGES_MAX];
};

KafkaReader *kafka_reader_new(Kafka *kafka, const ReaderOptions *options, Error **error)
{
    g_autoptr(KafkaReader) reader = g_new0(KafkaReader, 1);
    reader->client.kafka = kafka;
    reader->waker = options->waker;
    reader->sources = g_array_new(false, false, sizeof(Source));
    /* A third each: the queued bytes, their overhead, and the response on its way. */
    int64_t share_bytes = CLAMP(options->queue_bytes / 3, 128 * KIB, 16 * MIB);
    rd_kafka_conf_t *conf = client_conf(kafka, RD_KAFKA_CONSUMER);
    client_conf_suggest(kafka, conf, "queued.max.messages.kbytes", share_bytes / KIB);
    client_conf_suggest(kafka, conf, "queued.min.messages", share_bytes / MESSAGE_OVERHEAD_BYTES);
    client_conf_suggest(kafka, conf, "fetch.max.bytes", MAX(share_bytes / 4, 128 * KIB));
    client_conf_suggest(kafka, conf, "fetch.wait.max.ms", options->waker ? FOLLOW_WAIT_MS : SCAN_WAIT_MS);
    return client_open(&reader->client, RD_KAFKA_CONSUMER, conf, error) ? g_steal_pointer(&reader) : NULL;
}

static void release_messages(KafkaReader *reader)
{
    for (size_t i = 0; i < reader->count; i++)
        rd_kafka_message_destroy(reader->messages[i]);
    reader->count = 0;
}

void kafka_reader_clear(KafkaReader *reader)
{
    release_messages(reader);
    for (guint i = 0; i < reader->sources->len; i++) {
        Source *source = &g_array_index(reader->sources, Source, i);
        rd_kafka_consume_stop(source->topic, source->partition);
        rd_kafka_topic_destroy(source->topic);
    }
    g_array_set_size(reader->sources, 0);
    if (reader->queue != NULL)
        rd_kafka_queue_cb_event_enable(reader->queue, NULL, NULL);
    g_clear_pointer(&reader->queue, rd_kafka_queue_destroy);
}

void kafka_reader_free(KafkaReader *reader)
{
    if (reader == NULL)
        return;
    kafka_reader_clear(reader);
    g_clear_pointer(&reader->client.handle, rd_kafka_destroy);
    g_array_unref(reader->sources);
    g_free(reader);
}

static void wake(G_GNUC_UNUSED rd_kafka_t *handle, void *waker)
{
    waker_wake(waker);
}

bool kafka_reader_add(KafkaReader *reader, const char *topic, int32_t partition, int64_t offset, void *tag,
                      Error **error)
{
    rd_kafka_t *handle = reader->client.handle;
    if (reader->queue == NULL) {
        /* A topic named before any broker is connected is looked up only on a slow timer. */
        rd_kafka_controllerid(handle, CALL_SLICE_MS);
        reader->queue = rd_kafka_queue_new(handle);
        if (reader->waker != NULL)
            rd_kafka_queue_cb_event_enable(reader->queue, wake, reader->waker);
    }
    Source source = {.topic = rd_kafka_topic_new(handle, topic, NULL), .partition = partition, .tag = tag};
    if (source.topic == NULL ||
        rd_kafka_consume_start_queue(source.topic, partition, offset, reader->queue) != 0) {
        client_fail(&reader->client, rd_kafka_last_error(), NULL, error);
        g_clear_pointer(&source.topic, rd_kafka_topic_destroy);
        return error_prefix(error, "reading %s partition %d", topic, partition);
    }
    source.name = rd_kafka_topic_name(source.topic);
    g_array_append_val(reader->sources, source);
    return true;
}

static bool is_from(const Source *source, const rd_kafka_message_t *message)
{
    return source->topic == message->rkt && source->partition == message->partition;
}

static const Source *source_of(const KafkaReader *reader, const rd_kafka_message_t *message)
{
    for (guint i = 0; i < reader->sources->len; i++) {
        if (is_from(&g_array_index(reader->sources, Source, i), message))
            return &g_array_index(reader->sources, Source, i);
    }
    return NULL;
}

static void take_messages(KafkaReader *reader, int64_t wait_us)
{
    /* The batch call waits until it is full, so it only takes what is there. */
    ssize_t count = rd_kafka_consume_batch_queue(reader->queue, 0, reader->messages, FETCH_MESSAGES_MAX);
    if (count <= 0) {
        rd_kafka_poll(reader->client.handle, 0);
        count =
            rd_kafka_consume_batch_queue(reader->queue, (int)(wait_us / MILLISECOND_US), reader->messages, 1);
    }
    reader->count = (size_t)MAX(count, 0);
}

bool kafka_reader_fetch(KafkaReader *reader, int64_t wait_us, const Fetched **fetched, size_t *count,
                        Error **error)
{
    release_messages(reader);
    if (reader->client.kafka->interrupted)
        return error_raise(error, ERROR_UNAVAILABLE, "interrupted", "interrupted");
    if (reader->queue != NULL)
        take_messages(reader, wait_us);
    const Source *source = NULL;
    for (size_t i = 0; i < reader->count; i++) {
        rd_kafka_message_t *message = reader->messages[i];
        if (source == NULL || !is_from(source, message))
            source = source_of(reader, message);
        bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (source == NULL || (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end)) {
            client_fail(&reader->client, message->err, rd_kafka_message_errstr(message), error);
            return error_prefix(error, "reading %s", source ? source->name : "from Kafka");
        }
        reader->fetched[i] = (Fetched){
            .message = {source->name, source->partition, message->offset,
                        rd_kafka_message_timestamp(message, NULL), slice_of(message->key, message->key_len),
                        .value = slice_of(message->payload, message->len)},
            .at_end = at_end,
            .tag = source->tag,
            .native = message,
        };
    }
    *fetched = reader->fetched;
    *count = reader->count;
    return true;
}

void kafka_fetched_headers(const Fetched *fetched, GArray *headers)
{
    g_array_set_size(headers, 0);
    rd_kafka_headers_t *native;
    if (rd_kafka_message_headers(fetched->native, &native) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return;
    MessageHeader header;
    const void *value;
    for (size_t i = 0; rd_kafka_header_get_all(native, i, &header.name, &value, &header.value.size) == 0;
         i++) {
        header.value.data = value;
        g_array_append_val(headers, header);
    }
}

bool kafka_reader_stable_offsets(KafkaReader *reader, const char *topic, int32_t partition,
                                 OffsetRange *range, Error **error)
{
    return client_offsets(&reader->client, topic, partition, range, error);
}
