/* Describing, creating and altering topics. */
#include <inttypes.h>

#include "kafka/admin.h"

static bool fail_on_topic(Kafka *kafka, rd_kafka_resp_err_t code, const char *detail, const char *topic,
                          Error **error)
{
    client_fail(&kafka->admin, code, detail, error);
    return error_prefix(error, "topic %s", topic);
}

static const rd_kafka_metadata_t *metadata_of(Kafka *kafka, const char *topic, Error **error)
{
    const rd_kafka_metadata_t *metadata;
    rd_kafka_topic_t *named = rd_kafka_topic_new(kafka->admin.handle, topic, NULL);
    rd_kafka_resp_err_t code = rd_kafka_metadata(kafka->admin.handle, 0, named, &metadata, 2 * CALL_SLICE_MS);
    rd_kafka_topic_destroy(named);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return metadata;
    client_fail(&kafka->admin, code, NULL, error);
    return NULL;
}

#if HAVE_TOPIC_IDS

bool kafka_describe_topic(Kafka *kafka, const char *topic, TopicInfo *info, Error **error)
{
    *info = (TopicInfo){0};
    g_auto(AdminCall) call = admin_call_begin(kafka);
    rd_kafka_TopicCollection_t *names = rd_kafka_TopicCollection_of_topic_names(&topic, 1);
    rd_kafka_DescribeTopics(call.handle, names, call.options, call.queue);
    rd_kafka_TopicCollection_destroy(names);
    if (!admin_call_wait(&call, error))
        return false;

    size_t count;
    const rd_kafka_TopicDescription_t *description =
        rd_kafka_DescribeTopics_result_topics(call.result, &count)[0];
    rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_TopicDescription_error(description));
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return true;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        return fail_on_topic(kafka, code, NULL, topic, error);
    rd_kafka_TopicDescription_partitions(description, &count);
    info->partitions = (int32_t)count;
    const rd_kafka_Uuid_t *id = rd_kafka_TopicDescription_topic_id(description);
    uint64_t high = (uint64_t)rd_kafka_Uuid_most_significant_bits(id);
    uint64_t low = (uint64_t)rd_kafka_Uuid_least_significant_bits(id);
    if (high != 0 || low != 0)
        g_snprintf(info->id, sizeof info->id, "%016" PRIx64 "%016" PRIx64, high, low);
    return true;
}

#else

bool kafka_describe_topic(Kafka *kafka, const char *topic, TopicInfo *info, Error **error)
{
    *info = (TopicInfo){0};
    const rd_kafka_metadata_t *metadata = metadata_of(kafka, topic, error);
    if (metadata == NULL)
        return false;
    rd_kafka_resp_err_t code = metadata->topics[0].err;
    info->partitions = metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           fail_on_topic(kafka, code, NULL, topic, error);
}

#endif

GHashTable *kafka_topic_settings(Kafka *kafka, const char *topic, Error **error)
{
    g_auto(AdminCall) call = admin_call_begin(kafka);
    rd_kafka_ConfigResource_t *asked = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    rd_kafka_DescribeConfigs(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_ConfigResource_destroy(asked);
    if (!admin_call_wait(&call, error))
        return NULL;

    size_t count;
    const rd_kafka_ConfigResource_t *resource =
        rd_kafka_DescribeConfigs_result_resources(call.result, &count)[0];
    if (rd_kafka_ConfigResource_error(resource) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        client_fail(&kafka->admin, rd_kafka_ConfigResource_error(resource), NULL, error);
        error_prefix(error, "reading the settings of %s", topic);
        return NULL;
    }
    GHashTable *settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++) {
        g_hash_table_insert(settings, g_strdup(rd_kafka_ConfigEntry_name(entries[i])),
                            g_strdup(rd_kafka_ConfigEntry_value(entries[i])));
    }
    return settings;
}

static bool wait_until_usable(Kafka *kafka, const char *topic, Error **error)
{
    TopicInfo info;
    for (int64_t since_us = g_get_monotonic_time();; g_usleep(10 * MILLISECOND_US)) {
        if (!kafka_describe_topic(kafka, topic, &info, error))
            return false;
        if (info.partitions > 0)
            break;
        if (!client_patient(&kafka->admin, since_us, CALL_TIMEOUT_MS))
            return error_raise(error, ERROR_UNAVAILABLE, "topic_not_shown",
                               "topic {topic} was created, but does not show", fact_text("topic", topic));
    }
    OffsetRange range;
    for (int32_t partition = 0; partition < info.partitions; partition++) {
        if (!kafka_offsets(kafka, topic, partition, &range, error))
            return false;
    }
    return true;
}

static void set_setting(void *name, void *value, void *topic)
{
    rd_kafka_NewTopic_set_config(topic, name, value);
}

#define DEFAULT_REPLICAS (-1)

typedef struct {
    const char *topic;
    int32_t partitions;
    GHashTable *settings;
    bool only_asks;
    int replicas;
    bool sets_in_sync;
} Creation;

static bool request_creation(Kafka *kafka, Creation creation, Error **error)
{
    g_auto(AdminCall) call = admin_call_begin(kafka);
    rd_kafka_AdminOptions_set_validate_only(call.options, creation.only_asks, NULL, 0);
    rd_kafka_NewTopic_t *asked =
        rd_kafka_NewTopic_new(creation.topic, creation.partitions, creation.replicas, NULL, 0);
    g_hash_table_foreach(creation.settings, set_setting, asked);
    if (creation.sets_in_sync) {
        const char *in_sync = creation.replicas == SAFE_REPLICAS ? G_STRINGIFY(SAFE_IN_SYNC_REPLICAS) : "1";
        rd_kafka_NewTopic_set_config(asked, "min.insync.replicas", in_sync);
    }
    rd_kafka_CreateTopics(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_NewTopic_destroy(asked);
    if (!admin_call_wait(&call, error))
        return false;

    size_t count;
    const rd_kafka_topic_result_t *result = rd_kafka_CreateTopics_result_topics(call.result, &count)[0];
    rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    const char *words = rd_kafka_topic_result_error_string(result);
    g_autofree char *reason = client_quote(words ? words : rd_kafka_err2str(code));
    switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
    case RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS:
        return true;
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
        error_raise(error, ERROR_UNAVAILABLE, "too_few_brokers",
                    "cannot create the topic {topic}: Kafka has fewer brokers than its "
                    "default.replication.factor",
                    fact_text("topic", creation.topic));
        return error_hint(error, "start the other brokers, or lower that setting");
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_INVALID_REQUEST:
        return error_raise(error, ERROR_REFUSED, "topic_not_allowed",
                           "the cluster does not allow the topic {topic}: {reason}",
                           fact_text("topic", creation.topic), fact_text("reason", reason));
    default:
        client_fail(&kafka->admin, code, reason, error);
        return error_prefix(error, "creating the topic %s", creation.topic);
    }
}

/* The controller is asked, because a count of the running brokers would miss one that is restarting. */
static bool request_most_replicas(Kafka *kafka, Creation creation, Error **error)
{
    g_autoptr(Error) failure = NULL;
    creation.replicas = SAFE_REPLICAS;
    if (request_creation(kafka, creation, &failure))
        return true;
    if (!error_is(failure, "too_few_brokers"))
        return error_pass(error, &failure);

    /* A cluster that cannot give its own default is not small, but still starting. */
    Creation usual = creation;
    usual.replicas = DEFAULT_REPLICAS;
    usual.only_asks = true;
    g_autoptr(Error) obstacle = NULL;
    if (!request_creation(kafka, usual, &obstacle) && !error_is(obstacle, "topic_not_allowed"))
        return error_pass(error, &obstacle);

    while (error_is(failure, "too_few_brokers") && creation.replicas > 1) {
        error_clear(&failure);
        creation.replicas--;
        if (request_creation(kafka, creation, &failure))
            return true;
    }
    return error_pass(error, &failure);
}

/* A cluster may keep min.insync.replicas to itself, and the number of replicas too. */
static bool request_as_allowed(Kafka *kafka, Creation creation, Error **error)
{
    g_autoptr(Error) failure = NULL;
    creation.sets_in_sync = true;
    if (request_most_replicas(kafka, creation, &failure))
        return true;
    if (!error_is(failure, "topic_not_allowed"))
        return error_pass(error, &failure);

    error_clear(&failure);
    creation.sets_in_sync = false;
    if (request_most_replicas(kafka, creation, &failure))
        return true;
    if (!error_is(failure, "topic_not_allowed"))
        return error_pass(error, &failure);

    creation.replicas = DEFAULT_REPLICAS;
    return request_creation(kafka, creation, error);
}

bool kafka_create_topic(Kafka *kafka, const char *topic, int32_t partitions, GHashTable *settings,
                        Error **error)
{
    Creation creation = {.topic = topic, .partitions = partitions, .settings = settings};
    return request_as_allowed(kafka, creation, error) && wait_until_usable(kafka, topic, error);
}

bool kafka_try_topic(Kafka *kafka, const char *topic, int32_t partitions, GHashTable *settings, Error **error)
{
    Creation creation = {.topic = topic, .partitions = partitions, .settings = settings, .only_asks = true};
    return request_as_allowed(kafka, creation, error);
}

bool kafka_replication(Kafka *kafka, const char *topic, Replication *replication, Error **error)
{
    const rd_kafka_metadata_t *metadata = metadata_of(kafka, topic, error);
    if (metadata == NULL)
        return false;
    *replication = (Replication){metadata->broker_cnt, INT32_MAX};
    for (int i = 0; i < metadata->topics[0].partition_cnt; i++)
        replication->replicas = MIN(replication->replicas, metadata->topics[0].partitions[i].replica_cnt);
    rd_kafka_metadata_destroy(metadata);
    return true;
}

#if HAVE_INCREMENTAL_ALTER

static gboolean setting_differs(void *name, void *value, void *shown)
{
    return g_strcmp0(g_hash_table_lookup(shown, name), value) != 0;
}

static bool wait_until_shown(Kafka *kafka, const char *topic, GHashTable *settings, Error **error)
{
    for (int64_t since_us = g_get_monotonic_time();; g_usleep(10 * MILLISECOND_US)) {
        g_autoptr(GHashTable) shown = kafka_topic_settings(kafka, topic, error);
        if (shown == NULL || g_hash_table_find(settings, setting_differs, shown) == NULL)
            return shown != NULL;
        if (!client_patient(&kafka->admin, since_us, CALL_TIMEOUT_MS))
            return error_raise(error, ERROR_UNAVAILABLE, "settings_not_shown",
                               "topic {topic} does not show its new settings", fact_text("topic", topic));
    }
}

static void alter_setting(void *name, void *value, void *resource)
{
    rd_kafka_error_t *refusal = rd_kafka_ConfigResource_add_incremental_config(
        resource, name, RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value);
    g_assert(refusal == NULL);
}

bool kafka_alter_topic(Kafka *kafka, const char *topic, GHashTable *settings, Error **error)
{
    g_auto(AdminCall) call = admin_call_begin(kafka);
    rd_kafka_ConfigResource_t *asked = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    g_hash_table_foreach(settings, alter_setting, asked);
    rd_kafka_IncrementalAlterConfigs(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_ConfigResource_destroy(asked);
    if (!admin_call_wait(&call, error))
        return false;

    size_t count;
    const rd_kafka_ConfigResource_t *result =
        rd_kafka_IncrementalAlterConfigs_result_resources(call.result, &count)[0];
    rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(result);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        return fail_on_topic(kafka, code, rd_kafka_ConfigResource_error_string(result), topic, error);
    return wait_until_shown(kafka, topic, settings, error);
}

#else

/* The older call would reset every setting that it is not given. */
bool kafka_alter_topic(G_GNUC_UNUSED Kafka *kafka, const char *topic, G_GNUC_UNUSED GHashTable *settings,
                       Error **error)
{
    return error_raise(error, ERROR_REFUSED, "librdkafka_too_old",
                       "librdkafka {version} is too old to change single settings of {topic}: that takes 2.2",
                       fact_text("version", kafka_library_version()), fact_text("topic", topic));
}

#endif

bool kafka_offsets(Kafka *kafka, const char *topic, int32_t partition, OffsetRange *range, Error **error)
{
    return client_offsets(&kafka->admin, topic, partition, range, error);
}

bool kafka_offset_at(Kafka *kafka, const char *topic, int32_t partition, int64_t instant_us, int64_t *offset,
                     Error **error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) asked = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *answer = rd_kafka_topic_partition_list_add(asked, topic, partition);
    answer->offset = instant_us / MILLISECOND_US;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(kafka->admin.handle, asked, CALL_TIMEOUT_MS);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR || answer->err != RD_KAFKA_RESP_ERR_NO_ERROR)
        return fail_on_topic(kafka, code ? code : answer->err, NULL, topic, error);
    *offset = answer->offset < 0 ? INT64_MAX : answer->offset;
    return true;
}

bool kafka_delete_before(Kafka *kafka, const char *topic, int32_t partition, int64_t offset, Error **error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) before = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(before, topic, partition)->offset = offset;
    g_auto(AdminCall) call = admin_call_begin(kafka);
    rd_kafka_DeleteRecords_t *asked = rd_kafka_DeleteRecords_new(before);
    rd_kafka_DeleteRecords(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_DeleteRecords_destroy(asked);
    if (!admin_call_wait(&call, error))
        return false;
    rd_kafka_resp_err_t code = rd_kafka_DeleteRecords_result_offsets(call.result)->elems[0].err;
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || fail_on_topic(kafka, code, NULL, topic, error);
}
