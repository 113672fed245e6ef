/* What the benchmarks' yardsticks share. They use librdkafka alone, and any error ends them. */
#pragma once

#include <glib.h>
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define TIMEOUT_MS 60000

G_GNUC_NORETURN static inline void fail(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

static inline void check(rd_kafka_error_t *error)
{
    if (error)
        fail(rd_kafka_error_string(error));
}

static inline void check_code(rd_kafka_resp_err_t code)
{
    if (code)
        fail(rd_kafka_err2str(code));
}

static inline rd_kafka_t *client_new(rd_kafka_type_t type, const char *const settings[][2], size_t count)
{
    char reason[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < count; i++)
        if (rd_kafka_conf_set(conf, settings[i][0], settings[i][1], reason, sizeof reason))
            fail(reason);
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    if (!client)
        fail(reason);
    return client;
}

/* With `report_end`, it does not linger at the end of a partition, and says when it is there. */
static inline rd_kafka_t *consumer_new(const char *brokers, const char *group, bool report_end)
{
    const char *const settings[][2] = {
        {"bootstrap.servers", brokers},
        {"group.id", group},
        {"isolation.level", "read_committed"},
        {"check.crcs", "true"},
        {"enable.auto.commit", "false"},
        {"enable.partition.eof", report_end ? "true" : "false"},
        {"fetch.wait.max.ms", report_end ? "10" : "500"},
#if RD_KAFKA_VERSION >= 0x02020000
        /* By default a full local queue stalls fetching for a second. */
        {"fetch.queue.backoff.ms", "10"},
#endif
    };
    return client_new(RD_KAFKA_CONSUMER, settings, G_N_ELEMENTS(settings));
}
