#include "node/shutdown.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/instant.h"
#include "base/waker.h"

#define GRACE_US (2 * SECOND_US)

struct Shutdown {
    const GPtrArray *registries;
    Kafka *kafka;
    sigset_t signals;
    pthread_t thread;
    atomic_bool requested;
    Waker finished;
};

static void *watch(void *opaque)
{
    Shutdown *shutdown = opaque;
    int received;
    sigwait(&shutdown->signals, &received);
    shutdown->requested = true;
    for (guint i = 0; i < shutdown->registries->len; i++)
        ((Registry *)shutdown->registries->pdata[i])->interrupted = true;
    waker_wait(&shutdown->finished, GRACE_US);
    kafka_interrupt(shutdown->kafka);
    return NULL;
}

Shutdown *shutdown_watch(const Config *config, Kafka *kafka)
{
    Shutdown *shutdown = g_new0(Shutdown, 1);
    shutdown->registries = config->registries;
    shutdown->kafka = kafka;
    waker_init(&shutdown->finished);
    sigemptyset(&shutdown->signals);
    sigaddset(&shutdown->signals, SIGTERM);
    sigaddset(&shutdown->signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &shutdown->signals, NULL);
    if (pthread_create(&shutdown->thread, NULL, watch, shutdown) != 0)
        g_error("cannot start a thread");
    return shutdown;
}

void shutdown_free(Shutdown *shutdown)
{
    waker_wake(&shutdown->finished);
    pthread_kill(shutdown->thread, SIGINT);
    pthread_join(shutdown->thread, NULL);
    waker_clear(&shutdown->finished);
    g_free(shutdown);
}

bool shutdown_requested(const Shutdown *shutdown)
{
    return shutdown->requested;
}
