#include "kafka/writer.h"

#include "kafka/client.h"

enum {
    API_END_TXN = 26,
    TRANSACTION_TIMEOUT_MS = 60000,
    /* What librdkafka keeps for a message beside its bytes. */
    RECORD_OVERHEAD_BYTES = 512,
};

struct KafkaWriter {
    Client client;
    bool transactional;
    bool in_transaction;
    bool reusable;
    bool closing;
    int timeout_ms;
    int64_t queue_bytes;
    int64_t unacknowledged_bytes;
    Error *delivery_error; /* the first */
    char *failed_topic;    /* of that */
};

static void note_delivery(G_GNUC_UNUSED rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    KafkaWriter *writer = opaque;
    writer->unacknowledged_bytes -= (int64_t)(message->len + message->key_len + RECORD_OVERHEAD_BYTES);
    if (writer->closing || writer->delivery_error != NULL)
        return;
    Landing *landing = message->_private;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        client_fail(&writer->client, message->err, NULL, &writer->delivery_error);
        g_free(writer->failed_topic);
        writer->failed_topic = g_strdup(rd_kafka_topic_name(message->rkt));
        error_prefix(&writer->delivery_error, "writing to %s", writer->failed_topic);
    } else if (landing != NULL) {
        if (landing->records++ == 0)
            landing->first_offset = message->offset;
        landing->last_offset = message->offset;
    }
}

/* Takes `result`. */
static bool succeeded(KafkaWriter *writer, rd_kafka_error_t *result, const char *doing, Error **error)
{
    if (result == NULL)
        return true;
    client_fail(&writer->client, rd_kafka_error_code(result), rd_kafka_error_string(result), error);
    rd_kafka_error_destroy(result);
    return error_prefix(error, "%s", doing);
}

/* A call that timed out goes on in the background, and calling it again only waits for it. */
static bool await(KafkaWriter *writer, rd_kafka_error_t *(*call)(rd_kafka_t *, int), const char *doing,
                  Error **error)
{
    int64_t since_us = g_get_monotonic_time();
    for (;;) {
        rd_kafka_error_t *result = call(writer->client.handle, CALL_SLICE_MS);
        if (!rd_kafka_error_is_retriable(result) ||
            !client_patient(&writer->client, since_us, writer->timeout_ms))
            return succeeded(writer, result, doing, error);
        rd_kafka_error_destroy(result);
    }
}

static bool fence(KafkaWriter *writer, const char *id, Error **error)
{
    /* Asked before any broker is connected, librdkafka looks for the coordinator only on a slow timer. */
    rd_kafka_controllerid(writer->client.handle, CALL_SLICE_MS);
    g_autofree char *doing = g_strconcat("starting transactions as ", id, NULL);
    return await(writer, rd_kafka_init_transactions, doing, error);
}

static KafkaWriter *open_writer(Kafka *kafka, const WriterOptions *options, Error **error)
{
    g_autoptr(KafkaWriter) writer = g_new(KafkaWriter, 1);
    int64_t timeout_ms =
        kafka_setting_number(kafka->properties, "transaction.timeout.ms", TRANSACTION_TIMEOUT_MS);
    *writer = (KafkaWriter){
        .client = {.kafka = kafka, .counted_request = API_END_TXN},
        .transactional = options->transactional_id != NULL,
        .reusable = true,
        .timeout_ms = (int)(options->timeout_us > 0 ? options->timeout_us / MILLISECOND_US : timeout_ms),
        .queue_bytes = options->queue_bytes,
    };
    rd_kafka_conf_t *conf = client_conf(kafka, RD_KAFKA_PRODUCER);
    rd_kafka_conf_set_dr_msg_cb(conf, note_delivery);
    if (writer->transactional) {
        g_autofree char *timeout = g_strdup_printf("%d", writer->timeout_ms);
        client_conf_set(conf, "transactional.id", options->transactional_id);
        client_conf_set(conf, "transaction.timeout.ms", timeout);
    } else if (!options->idempotent) {
        /* Waiting for a producer id would cost half a second. */
        client_conf_set(conf, "enable.idempotence", "false");
    }
    return client_open(&writer->client, RD_KAFKA_PRODUCER, conf, error) ? g_steal_pointer(&writer) : NULL;
}

bool kafka_writer_check(Kafka *kafka, Error **error)
{
    g_autoptr(KafkaWriter) writer = open_writer(kafka, &(WriterOptions){.transactional_id = "unused"}, error);
    return writer != NULL;
}

KafkaWriter *kafka_writer_new(Kafka *kafka, const WriterOptions *options, Error **error)
{
    g_autoptr(KafkaWriter) writer = open_writer(kafka, options, error);
    return writer != NULL && (!writer->transactional || fence(writer, options->transactional_id, error))
               ? g_steal_pointer(&writer)
               : NULL;
}

void kafka_writer_free(KafkaWriter *writer)
{
    if (writer == NULL)
        return;
    writer->closing = true;
    rd_kafka_t *handle = writer->client.handle;
    if (writer->in_transaction)
        succeeded(writer, rd_kafka_abort_transaction(handle, CALL_SLICE_MS / 2), "aborting", NULL);
    if (handle != NULL) {
        rd_kafka_purge(handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(handle, 0);
        rd_kafka_destroy(handle);
    }
    error_free(writer->delivery_error);
    g_free(writer->failed_topic);
    g_free(writer);
}

/* Kafka forgets a producer that was idle for transactional.id.expiration.ms, and a partition does after
 * producer.id.expiration.ms. Another may have had the id meanwhile, so this is as good as being fenced. */
static bool is_forgotten(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_ID_MAPPING ||
           code == RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID;
}

/* Once a transaction is doomed, its records tell only that they were purged or turned down. Beginning another
 * cannot succeed, and gives the cause. Returns false. */
static bool blame_cause(KafkaWriter *writer, const char *topic, Error **error)
{
    rd_kafka_error_t *cause =
        writer->in_transaction ? rd_kafka_begin_transaction(writer->client.handle) : NULL;
    rd_kafka_resp_err_t code = rd_kafka_error_code(cause);
    rd_kafka_error_destroy(cause);
    if (is_forgotten(code)) {
        error_clear(error);
        return error_raise(error, ERROR_FENCED, CODE_PRODUCER_EXPIRED,
                           "Kafka has forgotten the producer, as it does with one that was idle for long");
    }
    if (denial_of_request(code) != NULL) {
        error_clear(error);
        client_fail(&writer->client, code, NULL, error);
        error_prefix(error, "writing to %s, or another topic of the same transaction", topic);
    }
    return false;
}

/* Serves delivery reports until at most `bytes` are unacknowledged. */
static bool drain(KafkaWriter *writer, int64_t bytes, Error **error)
{
    int64_t since_us = g_get_monotonic_time();
    while (writer->unacknowledged_bytes > bytes && writer->delivery_error == NULL) {
        if (!client_patient(&writer->client, since_us, writer->timeout_ms))
            return client_fail(&writer->client, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, error);
        if (bytes == 0)
            rd_kafka_flush(writer->client.handle, POLL_SLICE_MS);
        else
            rd_kafka_poll(writer->client.handle, POLL_SLICE_MS);
    }
    if (writer->delivery_error == NULL)
        return true;
    error_pass(error, &writer->delivery_error);
    return blame_cause(writer, writer->failed_topic, error);
}

static bool begin(KafkaWriter *writer, Error **error)
{
    if (!writer->transactional || writer->in_transaction)
        return true;
    writer->in_transaction = succeeded(writer, rd_kafka_begin_transaction(writer->client.handle),
                                       "beginning a transaction", error);
    return writer->in_transaction;
}

static rd_kafka_headers_t *headers_of(const Record *record)
{
    if (record->header_count == 0)
        return NULL;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(record->header_count);
    for (size_t i = 0; i < record->header_count; i++) {
        const MessageHeader *header = &record->headers[i];
        rd_kafka_header_add(headers, header->name, -1, header->value.data, (ssize_t)header->value.size);
    }
    return headers;
}

bool kafka_writer_append(KafkaWriter *writer, const Record *record, Landing *landing, Error **error)
{
    if (!begin(writer, error))
        return false;
    if (writer->unacknowledged_bytes > writer->queue_bytes && !drain(writer, writer->queue_bytes, error))
        return false;
    rd_kafka_headers_t *headers = headers_of(record);
    const rd_kafka_vu_t fields[] = {
        {.vtype = RD_KAFKA_VTYPE_TOPIC, .u.cstr = record->topic},
        {.vtype = RD_KAFKA_VTYPE_PARTITION, .u.i32 = record->partition},
        {.vtype = RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)record->key.data, record->key.size}},
        {.vtype = RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)record->value.data, record->value.size}},
        {.vtype = RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {.vtype = RD_KAFKA_VTYPE_OPAQUE, .u.ptr = landing},
        {.vtype = RD_KAFKA_VTYPE_HEADERS, .u.headers = headers},
    };
    rd_kafka_error_t *result = rd_kafka_produceva(writer->client.handle, fields, G_N_ELEMENTS(fields));
    if (result != NULL) {
        g_clear_pointer(&headers, rd_kafka_headers_destroy);
        succeeded(writer, result, record->topic, error);
        return blame_cause(writer, record->topic, error);
    }
    writer->unacknowledged_bytes += (int64_t)(record->value.size + record->key.size + RECORD_OVERHEAD_BYTES);
    return true;
}

bool kafka_writer_flush(KafkaWriter *writer, Error **error)
{
    return drain(writer, 0, error);
}

bool kafka_writer_commit(KafkaWriter *writer, Error **error)
{
    if (!kafka_writer_flush(writer, error))
        return false;
    if (!writer->in_transaction)
        return true;
    writer->in_transaction = false;
    writer->client.requests_sent = 0;
    bool committed = await(writer, rd_kafka_commit_transaction, "committing", error);
    writer->reusable = committed && writer->client.requests_sent <= 1;
    return committed;
}

bool kafka_writer_reusable(const KafkaWriter *writer)
{
    return writer->reusable;
}
