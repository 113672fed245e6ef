/* Which librdkafka properties deltaq sets, and which a user may not. */
#include <inttypes.h>

#include "kafka/client.h"
#include "kafka/token.h"

typedef struct {
    const char *name;
    const char *value; /* NULL where each handle has its own */
    const char *reason;
} Reserved;

static const Reserved reserved[] = {
    {"acks", "all", "a posting must be on every replica before it counts"},
    {"request.required.acks", "all", "a posting must be on every replica before it counts"},
    {"enable.idempotence", "true", "a retry must not double a package"},
    {"isolation.level", "read_committed", "aborted messages must stay unseen"},
    {"auto.offset.reset", "error", "a position that is gone must not be skipped in silence"},
    {"enable.auto.commit", "false", "positions commit with the checkpoint"},
    {"enable.auto.offset.store", "false", "positions commit with the checkpoint"},
    {"enable.partition.eof", "true", "positions must get past transaction markers"},
    {"check.crcs", "true", "a damaged posting must not be booked"},
    {"allow.auto.create.topics", "false", "topics need the settings that deltaq gives them"},
    {"partitioner", "murmur2_random", "a key must land where a Java producer puts it"},
    {"delivery.report.only.error", "false", "delivery reports give the TIDs"},
    {"partition.assignment.strategy", "roundrobin", "all nodes must share lanes in the same way"},
    {"batch.size", "1000000", "a batch of messages must fit the limit of its topic"},
    {"message.max.bytes", "1000000000", "messages are sized by their topic's limit"},
    {"receive.message.max.bytes", "2147483647", "every posting must be readable, if only to reject it"},
    {"queue.buffering.max.kbytes", "2097151", "`memory` sizes the queues"},
    {"queue.buffering.max.messages", "10000000", "`memory` sizes the queues"},
    {"group.protocol", NULL, "lanes use the classic group protocol"},
    {"group.id", NULL, "groups are named after `name`"},
    {"group.instance.id", NULL, "a node is known by its host and store"},
    {"transactional.id", NULL, "each lane has its own, named after `name`"},
    {"message.timeout.ms", NULL, "it follows transaction.timeout.ms"},
    {"delivery.timeout.ms", NULL, "it follows transaction.timeout.ms"},
    {"statistics.interval.ms", NULL, "nothing would read the statistics"},
};

static const struct {
    const char *name;
    const char *value;
} defaults[] = {
    {"client.id", "deltaq"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    /* A new handle waits about half of this between the bootstrap server and the first broker. */
    {"reconnect.backoff.ms", "20"},
    {"reconnect.backoff.max.ms", "1000"},
    {"fetch.error.backoff.ms", "100"},
    /* A broker that is starting may leave a partition out, and only the next refresh brings it back. */
    {"topic.metadata.refresh.interval.ms", "5000"},
#if RD_KAFKA_VERSION >= 0x02020000
    /* Otherwise a full local queue stalls the fetcher for a second. */
    {"fetch.queue.backoff.ms", "2"},
#endif
};

static bool try_property(const char *name, const char *value, Error **error)
{
    char reason[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    rd_kafka_conf_destroy(conf);
    if (result == RD_KAFKA_CONF_OK)
        return true;
    error_raise(error, ERROR_USAGE, "invalid_property", "{reason}", fact_text("reason", reason));
    return error_hint(error, "entries under kafka are properties of librdkafka %s: see its CONFIGURATION.md",
                      rd_kafka_version_str());
}

bool kafka_check_property(const char *name, const char *value, Error **error)
{
    if (token_is_property(name))
        return token_check_property(name, value, error);
    /* librdkafka takes "topic.acks" for "acks". */
    const char *plain = g_str_has_prefix(name, "topic.") ? name + strlen("topic.") : name;
    if (g_str_equal(plain, "group.protocol") && g_str_equal(value, "classic"))
        return try_property(name, value, error);
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++) {
        if (g_str_equal(plain, reserved[i].name) && g_strcmp0(value, reserved[i].value) != 0) {
            error_raise(error, ERROR_USAGE, "property_reserved", "deltaq sets {property} itself: {reason}",
                        fact_text("property", name), fact_text("reason", reserved[i].reason));
            return error_hint(error, "remove this line");
        }
    }
    return try_property(name, value, error);
}

void client_conf_set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    char reason[256];
    if (rd_kafka_conf_set(conf, name, value, reason, sizeof reason) != RD_KAFKA_CONF_OK)
        g_error("%s", reason);
}

void client_conf_suggest(const Kafka *kafka, rd_kafka_conf_t *conf, const char *name, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, value);
    if (!g_hash_table_contains(kafka->properties, name))
        client_conf_set(conf, name, text);
}

/* An OpenSSL that is not the distribution's looks for authorities in the folder where it was installed. */
static void trust_the_system(const Kafka *kafka, rd_kafka_conf_t *conf, const char *location, const char *pem)
{
    if (!g_hash_table_contains(kafka->properties, pem) && g_getenv("SSL_CERT_FILE") == NULL &&
        g_getenv("SSL_CERT_DIR") == NULL)
        rd_kafka_conf_set(conf, location, "probe", NULL, 0); /* an older library lacks that for HTTPS */
}

rd_kafka_conf_t *client_conf(const Kafka *kafka, rd_kafka_type_t type)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        client_conf_set(conf, defaults[i].name, defaults[i].value);
    trust_the_system(kafka, conf, "ssl.ca.location", "ssl.ca.pem");
    trust_the_system(kafka, conf, "https.ca.location", "https.ca.pem");
    GHashTableIter each;
    gpointer name, value;
    g_hash_table_iter_init(&each, kafka->properties);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        if (!token_is_property(name))
            client_conf_set(conf, name, value);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++) {
        if (reserved[i].value != NULL)
            client_conf_set(conf, reserved[i].name, reserved[i].value);
    }
    /* A consumer's fetches are no smaller than this, and it sends nothing large. */
    if (type == RD_KAFKA_CONSUMER)
        client_conf_set(conf, "message.max.bytes", "100000");
    return conf;
}
