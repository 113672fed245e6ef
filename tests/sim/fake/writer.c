/* writer.h, on the fake cluster. Like librdkafka it speaks the protocol from before KIP-890, in which an
 * EndTxn does not say which transaction it means. */
#include "base/arena.h"
#include "fake/cluster.h"
#include "fake/network.h"
#include "world/dice.h"
#include "world/trace.h"

#define TIMEOUT_US MINUTE_US
#define LATE_MAX_US (5 * SECOND_US)
#define BATCH_HEAD_BYTES 61
/* A byte each for attributes, time, offset and the count of headers. */
#define RECORD_HEAD_BYTES 4

typedef struct {
    Partition *partition;
    Record record;
    Landing *landing;
    int64_t instant_us;
} Unsent;

struct KafkaWriter {
    Producer *producer; /* NULL without transactions */
    int64_t epoch;
    bool idempotent;
    bool in_transaction;
    bool reusable;
    GArray *unsent;
    GPtrArray *headers;
    Arena bytes;
};

typedef struct {
    Producer *producer;
    int64_t epoch;
    TransactionState outcome;
} EndTxn;

/* The coordinator takes nothing new from a producer until its last transaction has all its markers. */
static void await_markers(const Producer *producer)
{
    while (producer->last != NULL && !producer_in_transaction(producer) && producer->last->unmarked->len > 0)
        thread_sleep(MAX(weather.marker_delay_max_us / 8, MILLISECOND_US));
}

KafkaWriter *kafka_writer_new(G_GNUC_UNUSED Kafka *kafka, const WriterOptions *options, Error **error)
{
    g_autoptr(KafkaWriter) writer = g_new(KafkaWriter, 1);
    *writer = (KafkaWriter){.idempotent = options->idempotent || options->transactional_id != NULL,
                            .reusable = true,
                            .unsent = g_array_new(false, false, sizeof(Unsent)),
                            .headers = g_ptr_array_new_with_free_func(g_free)};
    if (options->transactional_id == NULL)
        return g_steal_pointer(&writer);
    if (!network_send(EXPOSURE_WRITING, error))
        return NULL;
    Producer *producer = writer->producer = cluster_producer(options->transactional_id);
    do {
        producer_fence(producer);
        await_markers(producer);
    } while (producer_in_transaction(producer));
    trace("fences %s", options->transactional_id);
    writer->epoch = ++producer->epoch;
    producer->timeout_us = options->timeout_us > 0 ? options->timeout_us : TIMEOUT_US;
    return network_answer(EXPOSURE_WRITING, error) ? g_steal_pointer(&writer) : NULL;
}

static bool check_epoch(const KafkaWriter *writer, Error **error)
{
    if (writer->producer == NULL || writer->producer->epoch == writer->epoch)
        return true;
    happened("a zombie that is fenced");
    return error_raise(error, ERROR_FENCED, "producer_fenced", "fenced by another producer, or by a timeout");
}

static void carry_out(const EndTxn *request)
{
    if (request->producer->epoch == request->epoch && producer_in_transaction(request->producer))
        transaction_end(request->producer->last, request->outcome);
}

static void arrive_late(void *request)
{
    thread_sleep(dice_skewed(MILLISECOND_US, LATE_MAX_US));
    happened("a delayed EndTxn");
    carry_out(request);
    g_free(request);
}

static bool is_held_up(const EndTxn *request)
{
    if (process_current()->dead || !weather_strikes(weather.late_commit, EXPOSURE_COMMITTING))
        return false;
    thread_start(process_sheltered(), arrive_late, g_memdup2(request, sizeof *request));
    return true;
}

void kafka_writer_free(KafkaWriter *writer)
{
    if (writer == NULL)
        return;
    EndTxn request = {writer->producer, writer->epoch, TRANSACTION_ABORTED};
    if (writer->in_transaction && !is_held_up(&request) && network_send(EXPOSURE_WRITING, NULL))
        carry_out(&request);
    g_array_unref(writer->unsent);
    g_ptr_array_unref(writer->headers);
    arena_release(&writer->bytes);
    g_free(writer);
}

/* With its length before it, as a zigzag varint. */
static size_t counted_bytes(size_t size)
{
    return (g_bit_storage(2 * size) + 6) / 7 + size;
}

/* Of a batch that holds only this record, uncompressed. */
static int64_t batch_bytes(const Record *record)
{
    size_t bytes = RECORD_HEAD_BYTES + counted_bytes(record->key.size) + counted_bytes(record->value.size);
    for (size_t i = 0; i < record->header_count; i++)
        bytes +=
            counted_bytes(strlen(record->headers[i].name)) + counted_bytes(record->headers[i].value.size);
    return (int64_t)(BATCH_HEAD_BYTES + counted_bytes(bytes));
}

static bool land(KafkaWriter *writer, const Unsent *unsent, Error **error)
{
    const Topic *topic = unsent->partition->topic;
    if (batch_bytes(&unsent->record) > kafka_setting_number(topic->settings, "max.message.bytes", INT64_MAX))
        return error_raise(error, ERROR_FAILED, "message_too_large",
                           "writing to {topic}: message size too large", fact_text("topic", topic->name));
    if (unsent->record.key.data == NULL && topic_compacts(topic))
        return error_raise(error, ERROR_FAILED, "kafka_failed",
                           "writing to {topic}: a compacted topic needs keys",
                           fact_text("topic", topic->name));
    Producer *producer = writer->producer;
    if (producer != NULL && !producer_in_transaction(producer))
        producer->last = transaction_begin();
    const Entry *entry = partition_append(unsent->partition, &unsent->record, unsent->instant_us,
                                          producer ? producer->last : NULL);
    if (unsent->landing != NULL && unsent->landing->records++ == 0)
        unsent->landing->first_offset = entry->message.offset;
    if (unsent->landing != NULL)
        unsent->landing->last_offset = entry->message.offset;
    if (!writer->idempotent && weather_strikes(weather.lost_call, EXPOSURE_COMMITTING)) {
        happened("a record that a retry doubles");
        partition_append(unsent->partition, &unsent->record, unsent->instant_us, NULL);
    }
    return true;
}

/* One request: the first records of one partition. Partitions overtake each other. */
static bool send_some(KafkaWriter *writer, Error **error)
{
    if (!network_send(EXPOSURE_WRITING, error))
        return false;
    if (writer->producer != NULL)
        await_markers(writer->producer);
    if (!check_epoch(writer, error))
        return false;
    GArray *unsent = writer->unsent;
    const Partition *partition = g_array_index(unsent, Unsent, dice_between(0, unsent->len - 1)).partition;
    int64_t wanted = dice_chance(0.7) ? INT64_MAX : dice_between(1, 3);
    guint left = 0;
    for (guint i = 0; i < unsent->len; i++) {
        const Unsent *next = &g_array_index(unsent, Unsent, i);
        if (next->partition != partition || wanted-- <= 0)
            g_array_index(unsent, Unsent, left++) = *next;
        else if (!land(writer, next, error))
            return false;
    }
    g_array_set_size(unsent, left);
    return true;
}

static Slice keep(KafkaWriter *writer, Slice bytes)
{
    return bytes.data ? arena_keep(&writer->bytes, bytes) : bytes;
}

bool kafka_writer_append(KafkaWriter *writer, const Record *record, Landing *landing, Error **error)
{
    const Topic *topic = cluster_topic(record->topic);
    int32_t number = record->partition == PARTITION_BY_KEY && topic != NULL
                         ? kafka_partition_of(record->key, (int32_t)topic->partitions->len)
                         : record->partition;
    MessageHeader *headers = g_new(MessageHeader, record->header_count);
    g_ptr_array_add(writer->headers, headers);
    for (size_t i = 0; i < record->header_count; i++)
        headers[i] =
            (MessageHeader){g_intern_string(record->headers[i].name), keep(writer, record->headers[i].value)};
    Unsent unsent = {
        cluster_partition(record->topic, number),
        {NULL, number, keep(writer, record->key), keep(writer, record->value), headers, record->header_count},
        landing,
        g_get_real_time()};
    if (unsent.partition == NULL)
        return error_raise(error, ERROR_FAILED, "partition_missing", "{topic} has no partition {partition}",
                           fact_text("topic", record->topic), fact_number("partition", number));
    g_array_append_val(writer->unsent, unsent);
    writer->in_transaction = writer->producer != NULL;
    return dice_chance(0.1) ? send_some(writer, error) : network_alive(error);
}

bool kafka_writer_flush(KafkaWriter *writer, Error **error)
{
    if (writer->unsent->len == 0)
        return network_alive(error);
    while (writer->unsent->len > 0) {
        if (!send_some(writer, error))
            return false;
    }
    g_ptr_array_set_size(writer->headers, 0);
    arena_clear(&writer->bytes);
    return network_answer(EXPOSURE_WRITING, error);
}

bool kafka_writer_commit(KafkaWriter *writer, Error **error)
{
    if (!kafka_writer_flush(writer, error))
        return false;
    if (!writer->in_transaction)
        return true;
    writer->in_transaction = writer->reusable = false;
    EndTxn request = {writer->producer, writer->epoch, TRANSACTION_COMMITTED};
    bool retried = is_held_up(&request);
    if (retried && dice_chance(0.3))
        return error_raise(error, ERROR_UNAVAILABLE, "kafka_away", "committing: timed out");
    if (!network_send(EXPOSURE_COMMITTING, error) || !check_epoch(writer, error))
        return false;
    carry_out(&request);
    if (!network_answer(EXPOSURE_COMMITTING, error))
        return false;
    writer->reusable = !retried;
    return true;
}

bool kafka_writer_reusable(const KafkaWriter *writer)
{
    return writer->reusable;
}
