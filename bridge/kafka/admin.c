/* A Kafka's own handle, and the requests that go through it. */
#include "kafka/admin.h"

#include "kafka/token.h"

static AdminCall call_begin(Kafka *kafka, rd_kafka_t *handle)
{
    /* Nothing else empties this handle's queue of connection errors. */
    rd_kafka_poll(handle, 0);
    rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_ANY);
    rd_kafka_AdminOptions_set_request_timeout(options, CALL_TIMEOUT_MS, NULL, 0);
    return (AdminCall){
        .kafka = kafka, .handle = handle, .queue = rd_kafka_queue_new(handle), .options = options};
}

AdminCall admin_call_begin(Kafka *kafka)
{
    return call_begin(kafka, kafka->admin.handle);
}

static void close_handle(void *client)
{
    g_clear_pointer(&((Client *)client)->handle, rd_kafka_destroy);
}

static void stand_in_release(Client *client)
{
    g_atomic_rc_box_release_full(client, close_handle);
}

/* NULL where `admin` has to do, which is nearly always: a second handle costs threads and connections. */
static Client *stand_in_acquire(Kafka *kafka)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kafka->stand_in_lock);
    if (kafka->admin_lost_coordinator && kafka->stand_in == NULL) {
        kafka->stand_in = g_atomic_rc_box_new0(Client);
        kafka->stand_in->kafka = kafka;
        if (!client_open(kafka->stand_in, RD_KAFKA_CONSUMER, client_conf(kafka, RD_KAFKA_CONSUMER), NULL))
            g_clear_pointer(&kafka->stand_in, stand_in_release);
    }
    return kafka->stand_in != NULL ? g_atomic_rc_box_acquire(kafka->stand_in) : NULL;
}

/* The caller still has its own count, so no handle is closed under the lock. */
static void stand_in_retire(Kafka *kafka, const Client *used)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kafka->stand_in_lock);
    kafka->admin_lost_coordinator = true;
    if (kafka->stand_in == used)
        g_clear_pointer(&kafka->stand_in, stand_in_release);
}

AdminCall group_call_begin(Kafka *kafka)
{
    Client *client = stand_in_acquire(kafka);
    AdminCall call = call_begin(kafka, client != NULL ? client->handle : kafka->admin.handle);
    call.stand_in = client;
    call.doubts_coordinator = true;
    return call;
}

static bool connection_failed(Kafka *kafka)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kafka->lock);
    return kafka->last_failure != NULL;
}

/* One broker's denial, or an earlier one, must not be taken for the cause of a later outage. */
static void forget_denial(Kafka *kafka)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kafka->lock);
    if (denial_of_connection(kafka->last_failure) != NULL)
        g_clear_pointer(&kafka->last_failure, g_free);
}

bool admin_call_wait(AdminCall *call, Error **error)
{
    Kafka *kafka = call->kafka;
    int64_t since_us = g_get_monotonic_time();
    while (call->result == NULL) {
        /* With no broker known yet and a connection refused, the full wait would only delay the news. */
        bool hopeless = connection_failed(kafka) && rd_kafka_controllerid(call->handle, 0) < 0;
        if (!client_patient(&kafka->admin, since_us, hopeless ? CALL_SLICE_MS : CALL_TIMEOUT_MS))
            return client_fail(&kafka->admin, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, error);
        call->result = rd_kafka_queue_poll(call->queue, POLL_SLICE_MS);
    }
    rd_kafka_resp_err_t code = rd_kafka_event_error(call->result);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        forget_denial(kafka);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&kafka->admin, code, rd_kafka_event_error_string(call->result), error);
}

void admin_call_end(AdminCall *call)
{
    g_clear_pointer(&call->result, rd_kafka_event_destroy);
    rd_kafka_AdminOptions_destroy(call->options);
    rd_kafka_queue_destroy(call->queue);
    if (call->doubts_coordinator)
        stand_in_retire(call->kafka, call->stand_in);
    g_clear_pointer(&call->stand_in, stand_in_release);
}

Kafka *kafka_new(GHashTable *properties, Error **error)
{
    g_autoptr(Kafka) kafka = g_new0(Kafka, 1);
    kafka->admin.kafka = kafka;
    kafka->properties = properties;
    g_mutex_init(&kafka->lock);
    g_mutex_init(&kafka->stand_in_lock);
    if (!token_start(kafka, error))
        return NULL;
    rd_kafka_conf_t *conf = client_conf(kafka, RD_KAFKA_CONSUMER);
    client_conf_set(conf, "isolation.level", "read_uncommitted");
    return client_open(&kafka->admin, RD_KAFKA_CONSUMER, conf, error) ? g_steal_pointer(&kafka) : NULL;
}

void kafka_free(Kafka *kafka)
{
    if (kafka == NULL)
        return;
    /* A handle that is running the token command would wait for its end. */
    kafka_interrupt(kafka);
    g_clear_pointer(&kafka->admin.handle, rd_kafka_destroy);
    g_clear_pointer(&kafka->stand_in, stand_in_release);
    g_mutex_clear(&kafka->stand_in_lock);
    g_mutex_clear(&kafka->lock);
    g_free(kafka->last_failure);
    g_free(kafka);
}

void kafka_interrupt(Kafka *kafka)
{
    kafka->interrupted = true;
}
