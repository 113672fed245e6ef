#include "kafka/group.h"

#include "base/log.h"
#include "kafka/admin.h"

enum {
    API_LEAVE_GROUP = 13,
    SESSION_TIMEOUT_MS = 10000,
    HEARTBEAT_INTERVAL_MS = 500,
    LEAVE_TIMEOUT_MS = 1000,
};

struct Membership {
    Client client;
    rd_kafka_topic_partition_list_t *assignment; /* NULL while not settled */
    int64_t rebalances;
};

static void note_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t change,
                           rd_kafka_topic_partition_list_t *partitions, void *opaque)
{
    Membership *membership = opaque;
    g_clear_pointer(&membership->assignment, rd_kafka_topic_partition_list_destroy);
    if (change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        membership->assignment = rd_kafka_topic_partition_list_copy(partitions);
    membership->rebalances += membership->assignment != NULL;
    /* The partitions stand for lanes: this handle reads none of them. */
    g_autoptr(rd_kafka_topic_partition_list_t) none = rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(handle, membership->assignment ? none : NULL);
    /* Ends the poll, so that the lanes start at once. */
    if (membership->assignment != NULL)
        rd_kafka_yield(handle);
}

Membership *membership_join(Kafka *kafka, const MembershipOptions *options, Error **error)
{
    g_autoptr(Membership) membership = g_new(Membership, 1);
    *membership = (Membership){.client = {.kafka = kafka, .counted_request = API_LEAVE_GROUP}};
    rd_kafka_conf_t *conf = client_conf(kafka, RD_KAFKA_CONSUMER);
    client_conf_set(conf, "group.id", options->group);
    client_conf_set(conf, "group.instance.id", options->instance);
    client_conf_set(conf, "client.id", options->member);
    client_conf_suggest(kafka, conf, "session.timeout.ms", SESSION_TIMEOUT_MS);
    client_conf_suggest(kafka, conf, "heartbeat.interval.ms", HEARTBEAT_INTERVAL_MS);
    rd_kafka_conf_set_rebalance_cb(conf, note_rebalance);
    if (!client_open(&membership->client, RD_KAFKA_CONSUMER, conf, error))
        return NULL;
    rd_kafka_poll_set_consumer(membership->client.handle);

    g_autoptr(rd_kafka_topic_partition_list_t) topics = rd_kafka_topic_partition_list_new(1);
    for (const char *const *topic = options->topics; *topic != NULL; topic++)
        rd_kafka_topic_partition_list_add(topics, *topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(membership->client.handle, topics);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        client_fail(&membership->client, code, NULL, error);
        return NULL;
    }
    return g_steal_pointer(&membership);
}

bool membership_poll(Membership *membership, int64_t wait_us, Error **error)
{
    rd_kafka_message_t *event =
        rd_kafka_consumer_poll(membership->client.handle, (int)(wait_us / MILLISECOND_US));
    if (event == NULL)
        return true;
    bool final =
        event->err == RD_KAFKA_RESP_ERR__FATAL || event->err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
    g_autofree char *words = client_quote(rd_kafka_message_errstr(event));
    if (final)
        client_fail(&membership->client, event->err, NULL, error);
    else
        log_warning("the group of nodes: %s", words);
    rd_kafka_message_destroy(event);
    return !final;
}

void membership_leave(Membership *membership)
{
    if (membership == NULL)
        return;
    rd_kafka_t *handle = membership->client.handle;
    /* In the middle of a rebalance, librdkafka would not tell the group. */
    for (int64_t since_us = g_get_monotonic_time();
         handle != NULL && membership->rebalances > 0 && membership->assignment == NULL &&
         g_get_monotonic_time() - since_us < LEAVE_TIMEOUT_MS * MILLISECOND_US;)
        membership_poll(membership, 5 * MILLISECOND_US, NULL);
    /* A static member that closes keeps its place; one that unsubscribes gives it up. */
    if (membership->assignment != NULL && rd_kafka_unsubscribe(handle) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        int64_t deadline_us = g_get_monotonic_time() + LEAVE_TIMEOUT_MS * MILLISECOND_US;
        while (membership->client.requests_sent == 0 && g_get_monotonic_time() < deadline_us)
            membership_poll(membership, 5 * MILLISECOND_US, NULL);
    }
    if (handle != NULL)
        rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    g_clear_pointer(&membership->assignment, rd_kafka_topic_partition_list_destroy);
    g_free(membership);
}

bool membership_settled(const Membership *membership)
{
    return membership->assignment != NULL;
}

int64_t membership_rebalances(const Membership *membership)
{
    return membership->rebalances;
}

bool membership_has(const Membership *membership, const char *topic, int32_t partition)
{
    return membership->assignment != NULL &&
           rd_kafka_topic_partition_list_find(membership->assignment, topic, partition) != NULL;
}

/* Whether another broker would say the same. */
static bool is_verdict(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND ||
           code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
           code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
}

/* It lives as long as the call. A group that does not exist has no members. */
static const rd_kafka_ConsumerGroupDescription_t *describe_group(AdminCall *call, const char *group,
                                                                 Error **error)
{
    rd_kafka_DescribeConsumerGroups(call->handle, &group, 1, call->options, call->queue);
    if (!admin_call_wait(call, error))
        return NULL;
    size_t count;
    const rd_kafka_ConsumerGroupDescription_t *description =
        rd_kafka_DescribeConsumerGroups_result_groups(call->result, &count)[0];
    rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(description));
    call->doubts_coordinator = !is_verdict(code);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND)
        return description;
    client_fail(&call->kafka->admin, code, NULL, error);
    error_prefix(error, "group %s", group);
    return NULL;
}

GHashTable *kafka_group_members(Kafka *kafka, const char *group, Error **error)
{
    g_auto(AdminCall) call = group_call_begin(kafka);
    const rd_kafka_ConsumerGroupDescription_t *description = describe_group(&call, group, error);
    if (description == NULL)
        return NULL;
    GHashTable *members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(description); i++) {
        const rd_kafka_MemberDescription_t *member = rd_kafka_ConsumerGroupDescription_member(description, i);
        const char *instance = rd_kafka_MemberDescription_group_instance_id(member);
        if (instance != NULL)
            g_hash_table_insert(members, g_strdup(instance),
                                g_strdup(rd_kafka_MemberDescription_client_id(member)));
    }
    return members;
}

bool kafka_group_owner(Kafka *kafka, const char *group, const char *topic, int32_t partition, char **member,
                       Error **error)
{
    *member = NULL;
    g_auto(AdminCall) call = group_call_begin(kafka);
    const rd_kafka_ConsumerGroupDescription_t *description = describe_group(&call, group, error);
    if (description == NULL)
        return false;
    for (size_t i = 0; *member == NULL && i < rd_kafka_ConsumerGroupDescription_member_count(description);
         i++) {
        const rd_kafka_MemberDescription_t *candidate =
            rd_kafka_ConsumerGroupDescription_member(description, i);
        const rd_kafka_topic_partition_list_t *partitions =
            rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(candidate));
        if (partitions != NULL && rd_kafka_topic_partition_list_find(partitions, topic, partition) != NULL)
            *member = g_strdup(rd_kafka_MemberDescription_client_id(candidate));
    }
    return true;
}

/* The first error in the result for one group, its partitions included. */
static bool check_group_result(AdminCall *call, const rd_kafka_group_result_t *result, Error **error)
{
    rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_group_result_error(result));
    const rd_kafka_topic_partition_list_t *partitions = rd_kafka_group_result_partitions(result);
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && partitions != NULL && i < partitions->cnt; i++)
        code = partitions->elems[i].err;
    call->doubts_coordinator = !is_verdict(code);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return true;
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID) {
        error_raise(error, ERROR_REFUSED, "group_running", "the group {group} has running members",
                    fact_text("group", rd_kafka_group_result_name(result)));
        return error_hint(error, "stop its consumers first");
    }
    client_fail(&call->kafka->admin, code, NULL, error);
    return error_prefix(error, "group %s", rd_kafka_group_result_name(result));
}

static rd_kafka_topic_partition_list_t *list_of(const Position *positions, size_t count)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (const Position *position = positions; position < positions + count; position++)
        rd_kafka_topic_partition_list_add(list, position->topic, position->partition)->offset =
            position->offset;
    return list;
}

bool kafka_group_offsets(Kafka *kafka, const char *group, Position *positions, size_t count, Error **error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) partitions = list_of(positions, count);
    g_auto(AdminCall) call = group_call_begin(kafka);
    rd_kafka_ListConsumerGroupOffsets_t *asked = rd_kafka_ListConsumerGroupOffsets_new(group, partitions);
    rd_kafka_ListConsumerGroupOffsets(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(asked);
    if (!admin_call_wait(&call, error))
        return false;
    size_t groups;
    const rd_kafka_group_result_t *result =
        rd_kafka_ListConsumerGroupOffsets_result_groups(call.result, &groups)[0];
    if (!check_group_result(&call, result, error))
        return false;
    for (Position *position = positions; position < positions + count; position++) {
        const rd_kafka_topic_partition_t *committed = rd_kafka_topic_partition_list_find(
            rd_kafka_group_result_partitions(result), position->topic, position->partition);
        position->offset = committed ? MAX(committed->offset, -1) : -1;
    }
    return true;
}

bool kafka_group_set_offsets(Kafka *kafka, const char *group, const Position *positions, size_t count,
                             Error **error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) partitions = list_of(positions, count);
    g_auto(AdminCall) call = group_call_begin(kafka);
    rd_kafka_AlterConsumerGroupOffsets_t *asked = rd_kafka_AlterConsumerGroupOffsets_new(group, partitions);
    rd_kafka_AlterConsumerGroupOffsets(call.handle, &asked, 1, call.options, call.queue);
    rd_kafka_AlterConsumerGroupOffsets_destroy(asked);
    return admin_call_wait(&call, error) &&
           check_group_result(&call, rd_kafka_AlterConsumerGroupOffsets_result_groups(call.result, &count)[0],
                              error);
}
