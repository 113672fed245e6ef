#include "kafka/client.h"

#include <syslog.h>

#include "base/log.h"
#include "base/secret.h"
#include "kafka/token.h"

const char *kafka_library_version(void)
{
    return rd_kafka_version_str();
}

const char *kafka_library_shortfall(void)
{
    if (!HAVE_TOPIC_IDS)
        return "this librdkafka has no topic ids, so lanes recognize their topics by the messages in them, "
               "which takes more requests; it also reads a backlog slowly and cannot use SCRAM with Kafka 4";
    return rd_kafka_version() < 0x02060100 ? "this librdkafka cannot use SCRAM with Kafka 4" : NULL;
}

char *client_quote(const char *words)
{
    g_autofree char *hidden = token_hide(words);
    return secret_quote(hidden);
}

/* librdkafka retries by itself, so its complaints matter only as the cause of a call that gives up. */
static void note_log(const rd_kafka_t *handle, int level, const char *facility, const char *said)
{
    Kafka *kafka = ((Client *)rd_kafka_opaque(handle))->kafka;
    g_autofree char *text = token_hide(said);
    if (level == LOG_DEBUG) {
        g_autofree char *quoted = secret_quote(text);
        log_info("%s %s", facility, quoted);
    } else if (level <= LOG_ERR && (g_str_equal(facility, "FAIL") || g_str_equal(facility, "OIDC"))) {
        const char *after_thread = strstr(text, "]: ");
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kafka->lock);
        g_free(kafka->last_failure);
        kafka->last_failure = g_strdup(after_thread ? after_thread + strlen("]: ") : text);
    }
}

static rd_kafka_resp_err_t count_request(G_GNUC_UNUSED rd_kafka_t *handle, G_GNUC_UNUSED int socket,
                                         G_GNUC_UNUSED const char *broker, G_GNUC_UNUSED int32_t broker_id,
                                         int16_t api_key, G_GNUC_UNUSED int16_t api_version,
                                         G_GNUC_UNUSED int32_t correlation, G_GNUC_UNUSED size_t size,
                                         void *opaque)
{
    Client *client = opaque;
    if (api_key == client->counted_request)
        client->requests_sent++;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t start_counting(rd_kafka_t *handle, G_GNUC_UNUSED const rd_kafka_conf_t *conf,
                                          void *client, G_GNUC_UNUSED char *reason, G_GNUC_UNUSED size_t size)
{
    return rd_kafka_interceptor_add_on_request_sent(handle, "deltaq", count_request, client);
}

bool client_open(Client *client, rd_kafka_type_t type, rd_kafka_conf_t *conf, Error **error)
{
    char reason[512];
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, note_log);
    /* Only where needed: librdkafka leaks it if the handle cannot be made, as with a wrong key password. */
    if (client->counted_request != 0)
        rd_kafka_conf_interceptor_add_on_new(conf, "deltaq", start_counting, client);
    token_configure(client->kafka, conf);
    client->handle = rd_kafka_new(type, conf, reason, sizeof reason);
    if (client->handle != NULL) {
        token_attach(client);
        return true;
    }
    rd_kafka_conf_destroy(conf);
    g_autofree char *quoted = client_quote(reason);
    error_raise(error, ERROR_USAGE, "kafka_client_unusable", "cannot make a Kafka client: {reason}",
                fact_text("reason", quoted));
    return error_hint(
        error, strstr(reason, "ssl.key") != NULL
                   ? "check that the key can be read and fits its certificate, and kafka.ssl.key.password"
                   : "check the properties under kafka in the configuration");
}

static bool fail_unreachable(Kafka *kafka, const char *detail, Error **error)
{
    if (kafka->interrupted)
        return error_raise(error, ERROR_UNAVAILABLE, "interrupted", "interrupted while waiting for Kafka");
    if (!token_check(error))
        return false;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kafka->lock);
    const char *servers = g_hash_table_lookup(kafka->properties, "bootstrap.servers");
    const char *hint = denial_of_connection(kafka->last_failure);
    g_autofree char *cause = secret_quote(kafka->last_failure);
    /* It is kept for the next call, since librdkafka does not repeat itself. */
    if (hint != NULL) {
        error_raise(error, ERROR_DENIED, "kafka_untrusted",
                    "no secure connection to Kafka at {servers}: {reason}", fact_text("servers", servers),
                    fact_text("reason", cause));
        return error_hint(error, "%s", hint);
    }
    g_clear_pointer(&kafka->last_failure, g_free);
    error_raise(error, ERROR_UNAVAILABLE, "kafka_away", "cannot reach Kafka at {servers}: {reason}",
                fact_text("servers", servers), fact_text("reason", cause ? cause : detail));
    return error_hint(error,
                      "check that the brokers run, and kafka.bootstrap.servers and the security settings");
}

bool client_fail(Client *client, rd_kafka_resp_err_t code, const char *detail, Error **error)
{
    char fatal[512];
    /* After a fatal error, other calls and the delivery reports give only its consequences. */
    rd_kafka_resp_err_t cause = rd_kafka_fatal_error(client->handle, fatal, sizeof fatal);
    if (cause != RD_KAFKA_RESP_ERR_NO_ERROR) {
        code = cause;
        detail = fatal;
    }
    g_autofree char *quoted = detail ? client_quote(detail) : NULL;
    detail = quoted ? quoted : rd_kafka_err2str(code);
    if (denial_of_request(code) != NULL) {
        error_raise(error, ERROR_DENIED, "kafka_denied", "{reason}", fact_text("reason", detail));
        return error_hint(error, "%s", denial_of_request(code));
    }
    switch (code) {
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH:
        return error_raise(error, ERROR_FENCED, "producer_fenced",
                           "fenced by another producer, or by a timeout: {reason}",
                           fact_text("reason", detail));
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        error_raise(error, ERROR_FAILED, "message_too_large", "{reason}", fact_text("reason", detail));
        return error_hint(error, "send less, or raise the topic's max.message.bytes; `deltaq topics --check` "
                                 "gives the limits of the bridge's own topics");
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
        error_raise(error, ERROR_FENCED, "node_fenced", "{reason}", fact_text("reason", detail));
        return error_hint(error,
                          "a node is known by its host's name and its store's path: no two may share both");
#if HAVE_DESTROY_BROKER
    case RD_KAFKA_RESP_ERR__DESTROY_BROKER: /* the broker that was asked has dropped out of the cluster */
#endif
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
        return fail_unreachable(client->kafka, detail, error);
    /* These pass once the cluster has elected whom it lacks. */
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_NOT_CONTROLLER:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
        return error_raise(error, ERROR_UNAVAILABLE, "kafka_not_ready", "{reason}",
                           fact_text("reason", detail));
    default:
        return error_raise(error, ERROR_FAILED, "kafka_failed", "{reason}", fact_text("reason", detail));
    }
}

bool client_patient(const Client *client, int64_t since_us, int timeout_ms)
{
    return !client->kafka->interrupted && g_get_monotonic_time() - since_us < timeout_ms * MILLISECOND_US;
}

bool client_offsets(Client *client, const char *topic, int32_t partition, OffsetRange *range, Error **error)
{
    int64_t since_us = g_get_monotonic_time();
    for (;;) {
        rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(
            client->handle, topic, partition, &range->start, &range->end, CALL_SLICE_MS);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
            return true;
        /* A partition that is new, or is changing its leader, answers with errors for a moment. */
        if (denial_of_request(code) != NULL || !client_patient(client, since_us, CALL_TIMEOUT_MS)) {
            client_fail(client, code, NULL, error);
            return error_prefix(error, "finding the end of %s partition %d", topic, partition);
        }
        g_usleep(20 * MILLISECOND_US);
    }
}
