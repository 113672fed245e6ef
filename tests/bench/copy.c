/* The benchmarks' yardstick: an exactly-once copy from one topic to another, with librdkafka alone. */
#include "yardstick.h"

#define TRANSACTION_MESSAGES 10000
#define FETCH_MESSAGES 1000

typedef struct {
    rd_kafka_t *consumer;
    rd_kafka_t *producer;
    rd_kafka_queue_t *input;
    rd_kafka_topic_t *output;
    rd_kafka_topic_partition_list_t *position;
    bool eager; /* a transaction takes whatever has arrived, and no more */
} Copy;

static void open_input(Copy *copy, const char *brokers, const char *topic, int32_t partitions,
                       const char *group)
{
    copy->consumer = consumer_new(brokers, group, false);
    copy->input = rd_kafka_queue_get_consumer(copy->consumer);
    copy->position = rd_kafka_topic_partition_list_new(partitions);
    for (int32_t i = 0; i < partitions; i++)
        rd_kafka_topic_partition_list_add(copy->position, topic, i)->offset = 0;
    check_code(rd_kafka_assign(copy->consumer, copy->position));
}

static void open_output(Copy *copy, const char *brokers, const char *topic)
{
    const char *const settings[][2] = {
        {"bootstrap.servers", brokers},
        {"transactional.id", topic},
        {"linger.ms", "20"},
        /* A transaction that follows another at once is first told to wait, by default for 100 ms. */
        {"retry.backoff.ms", copy->eager ? "2" : "100"},
        {"socket.nagle.disable", "true"},
    };
    copy->producer = client_new(RD_KAFKA_PRODUCER, settings, G_N_ELEMENTS(settings));
    copy->output = rd_kafka_topic_new(copy->producer, topic, NULL);
    check(rd_kafka_init_transactions(copy->producer, TIMEOUT_MS));
}

/* Returns how many it forwarded: at least one. */
static int64_t forward(Copy *copy, int64_t wanted)
{
    rd_kafka_message_t *messages[FETCH_MESSAGES];
    size_t most = MIN(wanted, FETCH_MESSAGES);
    ssize_t count = rd_kafka_consume_batch_queue(copy->input, TIMEOUT_MS, messages, copy->eager ? 1 : most);
    if (copy->eager && count == 1 && most > 1)
        count += rd_kafka_consume_batch_queue(copy->input, 0, messages + 1, most - 1);
    if (count <= 0)
        fail("the input has too few messages");
    for (ssize_t i = 0; i < count; i++) {
        rd_kafka_message_t *message = messages[i];
        check_code(message->err);
        if (rd_kafka_produce(copy->output, message->partition, RD_KAFKA_MSG_F_COPY, message->payload,
                             message->len, message->key, message->key_len, NULL))
            fail(rd_kafka_err2str(rd_kafka_last_error()));
        copy->position->elems[message->partition].offset = message->offset + 1;
        rd_kafka_message_destroy(message);
    }
    return count;
}

/* Returns how many it copied. */
static int64_t transact(Copy *copy, int64_t wanted)
{
    check(rd_kafka_begin_transaction(copy->producer));
    int64_t messages = 0;
    do
        messages += forward(copy, wanted - messages);
    while (!copy->eager && messages < wanted);
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata(copy->consumer);
    check(rd_kafka_send_offsets_to_transaction(copy->producer, copy->position, group, TIMEOUT_MS));
    rd_kafka_consumer_group_metadata_destroy(group);
    check(rd_kafka_commit_transaction(copy->producer, TIMEOUT_MS));
    return messages;
}

static void close_clients(Copy *copy)
{
    rd_kafka_topic_partition_list_destroy(copy->position);
    rd_kafka_queue_destroy(copy->input);
    check_code(rd_kafka_consumer_close(copy->consumer));
    rd_kafka_destroy(copy->consumer);
    rd_kafka_topic_destroy(copy->output);
    rd_kafka_destroy(copy->producer);
}

int main(int argc, char **argv)
{
    gint64 partitions = 0, messages = 0;
    if (argc < 6 || !g_ascii_string_to_signed(argv[4], 10, 1, G_MAXINT32, &partitions, NULL) ||
        !g_ascii_string_to_signed(argv[5], 10, 1, G_MAXINT64, &messages, NULL))
        fail("usage: bench_copy BROKERS FROM TO PARTITIONS MESSAGES [eager]");

    Copy copy = {.eager = argc > 6};
    open_input(&copy, argv[1], argv[2], (int32_t)partitions, argv[3]);
    open_output(&copy, argv[1], argv[3]);
    while (messages > 0)
        messages -= transact(&copy, MIN(messages, TRANSACTION_MESSAGES));
    close_clients(&copy);
    return 0;
}
