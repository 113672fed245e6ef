#include "monitor/gatherer.h"

#include <pthread.h>

#include "base/limits.h"
#include "journal/event.h"

/* Longer than Prometheus's default interval, so that a scrape seldom has to connect. */
#define LINGER_US (90 * SECOND_US)
/* The rest after a reading that was slow only because it waited must not hide the recovery. */
#define REST_MAX_US MINUTE_US

struct Gatherer {
    Subject subject;
    pthread_t thread;
    void *memory;

    GMutex lock; /* for the rest; only the thread changes `bridge` */
    GCond changed;
    Bridge bridge;
    bool interrupted;
    bool reading;
    int64_t began_us; /* these are on the monotonic clock */
    int64_t ended_us;
    json_t *result;
    Error *failure;
};

/* The connections are its own, so that they can be interrupted while the lanes finish their work. */
static bool connect_bridge(Gatherer *gatherer, Error **error)
{
    Bridge *bridge = &gatherer->bridge;
    if (bridge->kafka == NULL) {
        Kafka *kafka = kafka_new(bridge->config->kafka, error);
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gatherer->lock);
        bridge->kafka = kafka;
        if (kafka != NULL && gatherer->interrupted)
            kafka_interrupt(kafka);
    }
    if (bridge->kafka != NULL && bridge->reader == NULL)
        bridge->reader = kafka_reader_new(bridge->kafka, &(ReaderOptions){.queue_bytes = 2 * MIB}, error);
    return bridge->reader != NULL;
}

static void disconnect_bridge(Gatherer *gatherer)
{
    g_clear_pointer(&gatherer->memory, gatherer->subject.forget);
    g_clear_pointer(&gatherer->bridge.reader, kafka_reader_free);
    g_mutex_lock(&gatherer->lock);
    Kafka *kafka = g_steal_pointer(&gatherer->bridge.kafka);
    g_mutex_unlock(&gatherer->lock);
    kafka_free(kafka);
}

static void read_once(Gatherer *gatherer)
{
    Error *failure = NULL;
    int64_t at_us = g_get_real_time();
    json_t *result = connect_bridge(gatherer, &failure)
                         ? gatherer->subject.read(&gatherer->bridge, &gatherer->memory, &failure)
                         : NULL;
    g_mutex_lock(&gatherer->lock);
    if (result != NULL) {
        json_object_set_new(result, "at", instant_json(at_us));
        json_decref(gatherer->result);
        gatherer->result = result;
    }
    error_free(gatherer->failure);
    gatherer->failure = failure;
    gatherer->reading = false;
    gatherer->ended_us = g_get_monotonic_time();
    g_cond_broadcast(&gatherer->changed);
    g_mutex_unlock(&gatherer->lock);
    if (result == NULL || gatherer->subject.forget == NULL)
        disconnect_bridge(gatherer);
}

static void *work(void *opaque)
{
    Gatherer *gatherer = opaque;
    g_mutex_lock(&gatherer->lock);
    while (!gatherer->interrupted) {
        bool reading = gatherer->reading;
        if (!reading && gatherer->bridge.kafka == NULL) {
            g_cond_wait(&gatherer->changed, &gatherer->lock);
        } else if (reading ||
                   !g_cond_wait_until(&gatherer->changed, &gatherer->lock, gatherer->ended_us + LINGER_US)) {
            g_mutex_unlock(&gatherer->lock);
            (reading ? read_once : disconnect_bridge)(gatherer);
            g_mutex_lock(&gatherer->lock);
        }
    }
    g_mutex_unlock(&gatherer->lock);
    disconnect_bridge(gatherer);
    return NULL;
}

Gatherer *gatherer_start(const Config *config, Subject subject)
{
    Gatherer *gatherer = g_new(Gatherer, 1);
    *gatherer = (Gatherer){subject, .bridge.config = config, .result = json_object()};
    g_mutex_init(&gatherer->lock);
    g_cond_init(&gatherer->changed);
    if (pthread_create(&gatherer->thread, NULL, work, gatherer) != 0)
        g_error("cannot start a thread");
    return gatherer;
}

void gatherer_interrupt(Gatherer *gatherer)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gatherer->lock);
    gatherer->interrupted = true;
    if (gatherer->bridge.kafka != NULL)
        kafka_interrupt(gatherer->bridge.kafka);
    g_cond_broadcast(&gatherer->changed);
}

void gatherer_free(Gatherer *gatherer)
{
    gatherer_interrupt(gatherer);
    pthread_join(gatherer->thread, NULL);
    json_decref(gatherer->result);
    error_free(gatherer->failure);
    g_cond_clear(&gatherer->changed);
    g_mutex_clear(&gatherer->lock);
    g_free(gatherer);
}

void gatherer_ask(Gatherer *gatherer, int64_t fresh_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gatherer->lock);
    int64_t now_us = g_get_monotonic_time();
    int64_t rest_us = MIN((gatherer->ended_us - gatherer->began_us) * gatherer->subject.rest, REST_MAX_US);
    int64_t pause_us = gatherer->failure ? SECOND_US : MAX(fresh_us, rest_us);
    if (gatherer->reading || (gatherer->ended_us > 0 && now_us - gatherer->ended_us < pause_us))
        return;
    gatherer->reading = true;
    gatherer->began_us = now_us;
    g_cond_broadcast(&gatherer->changed);
}

json_t *gatherer_take(Gatherer *gatherer, int64_t deadline_us)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gatherer->lock);
    for (bool patient = true; patient && gatherer->reading && !gatherer->interrupted;)
        patient = g_cond_wait_until(&gatherer->changed, &gatherer->lock, deadline_us);
    json_t *copy = json_deep_copy(gatherer->result);
    if (gatherer->failure != NULL)
        json_object_set_new(copy, "failure", json_string(gatherer->failure->message));
    return copy;
}
