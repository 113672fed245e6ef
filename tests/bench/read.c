/* The yardstick of an init: a plain consumer, which fetches packages and neither decodes nor writes them. It
 * prints the rows that their headers declare, and their bytes. */
#include <inttypes.h>

#include "yardstick.h"

static int64_t rows_declared(const rd_kafka_message_t *package)
{
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;
    check_code(rd_kafka_message_headers(package, &headers));
    if (rd_kafka_header_get_last(headers, "deltaq.rows", &value, &size))
        return 0;
    return g_ascii_strtoll(value, NULL, 10); /* librdkafka ends a header's value with a NUL */
}

static void read_to_ends(rd_kafka_t *consumer, int partitions)
{
    int64_t rows = 0;
    size_t bytes = 0;
    while (partitions > 0) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, TIMEOUT_MS);
        if (message == NULL)
            fail("no package for a minute");
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            partitions--;
        } else {
            check_code(message->err);
            rows += rows_declared(message);
            bytes += message->len;
        }
        rd_kafka_message_destroy(message);
    }
    printf("%" PRId64 " %zu\n", rows, bytes);
}

int main(int argc, char **argv)
{
    gint64 start = 0;
    if (argc != 5 || !g_ascii_string_to_signed(argv[3], 10, 0, G_MAXINT64, &start, NULL))
        fail("usage: bench_read BROKERS SETUP_TOPIC SETUP_OFFSET DELTA_TOPIC");

    rd_kafka_t *consumer = consumer_new(argv[1], argv[2], true);
    rd_kafka_topic_partition_list_t *partitions = rd_kafka_topic_partition_list_new(2);
    rd_kafka_topic_partition_list_add(partitions, argv[2], 0)->offset = start;
    rd_kafka_topic_partition_list_add(partitions, argv[4], 0)->offset = 0;
    check_code(rd_kafka_assign(consumer, partitions));
    read_to_ends(consumer, partitions->cnt);
    rd_kafka_topic_partition_list_destroy(partitions);
    check_code(rd_kafka_consumer_close(consumer));
    rd_kafka_destroy(consumer);
    return 0;
}
