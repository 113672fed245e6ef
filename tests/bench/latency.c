/* Posts at a steady rate, and times each posting until a read_committed consumer has the message that it
 * gives. */
#include <stdatomic.h>

#include "yardstick.h"

#define POSTING                                                                                              \
    "{\"document\":\"%d\",\"posted_at\":1700000000000000,\"changes\":{\"item\":[{\"after\":{\"doc\":\"%d\"," \
    "\"pos\":1,\"sku\":\"M004711\",\"text\":\"small brass hinge\",\"site\":\"W007\",\"cust\":10812,"         \
    "\"due\":\"2025-03-01\",\"unit\":\"EA\",\"open\":true,\"kg\":0.2,\"qty\":4,\"net\":\"18.00\"}}]}}"

typedef struct {
    rd_kafka_t *producer;
    const char *topic;
    int64_t rate;
    int64_t count;
    _Atomic int64_t *sent_us;
} Load;

static void *post(void *opaque)
{
    Load *load = opaque;
    int64_t began_us = g_get_monotonic_time();
    for (int64_t i = 0; i < load->count; i++) {
        int64_t early_us = began_us + i * G_USEC_PER_SEC / load->rate - g_get_monotonic_time();
        if (early_us > 0)
            g_usleep((gulong)MAX(early_us, 1000));
        char value[sizeof POSTING + 32];
        int size = g_snprintf(value, sizeof value, POSTING, (int)i, (int)i);
        load->sent_us[i] = g_get_monotonic_time();
        check_code(rd_kafka_producev(load->producer, RD_KAFKA_V_TOPIC(load->topic),
                                     RD_KAFKA_V_VALUE(value, (size_t)size),
                                     RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_END));
    }
    return NULL;
}

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv)
{
    if (argc != 7)
        fail("usage: bench_latency BROKERS FROM TO RATE WARM_UP_SECONDS SECONDS");
    const char *const settings[][2] = {
        {"bootstrap.servers", argv[1]}, {"socket.nagle.disable", "true"}, {"linger.ms", "1"}};
    Load load = {client_new(RD_KAFKA_PRODUCER, settings, 3), argv[2], g_ascii_strtoll(argv[4], NULL, 10), 0,
                 NULL};
    int64_t warm_up = load.rate * g_ascii_strtoll(argv[5], NULL, 10);
    int64_t measured = load.rate * g_ascii_strtoll(argv[6], NULL, 10);
    load.count = warm_up + measured;
    load.sent_us = g_malloc0_n((gsize)load.count, sizeof *load.sent_us);
    g_autofree int64_t *took_us = g_new(int64_t, load.count);

    rd_kafka_t *consumer = client_new(RD_KAFKA_CONSUMER, settings, 2);
    rd_kafka_topic_t *output = rd_kafka_topic_new(consumer, argv[3], NULL);
    rd_kafka_consume_start(output, 0, 0);
    GThread *poster = g_thread_new("poster", post, &load);
    for (int64_t i = 0; i < load.count; i++) {
        rd_kafka_message_t *message = rd_kafka_consume(output, 0, TIMEOUT_MS);
        if (message == NULL)
            fail("the output has too few messages");
        check_code(message->err);
        took_us[i] = g_get_monotonic_time() - load.sent_us[i];
        rd_kafka_message_destroy(message);
    }
    g_thread_join(poster);
    qsort(took_us + warm_up, (size_t)measured, sizeof *took_us, by_size);
    printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n", took_us[warm_up + measured / 2],
           took_us[warm_up + measured * 99 / 100]);
    return 0;
}
