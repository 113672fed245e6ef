#include "kafka/partitions.h"

#include "kafka/admin.h"

static bool add_partitions(Kafka *kafka, const char *topic, int32_t partitions, Error **error)
{
    g_auto(AdminCall) call = admin_call_begin(kafka);
    rd_kafka_NewPartitions_t *asked = rd_kafka_NewPartitions_new(topic, (size_t)partitions, NULL, 0);
    rd_kafka_CreatePartitions(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_NewPartitions_destroy(asked);
    if (!admin_call_wait(&call, error))
        return false;
    size_t count;
    const rd_kafka_topic_result_t *result = rd_kafka_CreatePartitions_result_topics(call.result, &count)[0];
    rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    /* It has them already. */
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_INVALID_PARTITIONS ||
           client_fail(&kafka->admin, code, rd_kafka_topic_result_error_string(result), error);
}

static bool is_usable(Kafka *kafka, const char *topic, int32_t partitions)
{
    TopicInfo info;
    bool usable = kafka_describe_topic(kafka, topic, &info, NULL) && info.partitions >= partitions;
    for (int32_t partition = 0; usable && partition < partitions; partition++)
        usable = kafka_offsets(kafka, topic, partition, &(OffsetRange){0}, NULL);
    return usable;
}

bool kafka_grow_topic(Kafka *kafka, const char *topic, int32_t partitions, Error **error)
{
    if (is_usable(kafka, topic, partitions))
        return true;
    bool asked = add_partitions(kafka, topic, partitions, error);
    for (int64_t since_us = g_get_monotonic_time(); asked; g_usleep(POLL_SLICE_MS * MILLISECOND_US)) {
        if (is_usable(kafka, topic, partitions))
            return true;
        asked = client_patient(&kafka->admin, since_us, CALL_TIMEOUT_MS) ||
                client_fail(&kafka->admin, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, error);
    }
    return error_prefix(error, "adding partitions to %s", topic);
}
