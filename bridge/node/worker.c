#include "node/worker.h"

#include <pthread.h>
#include <stdatomic.h>

/* The lane's timers are no finer than this. */
#define NAP_US (100 * MILLISECOND_US)

struct Worker {
    LaneOptions options;
    Waker waker;
    pthread_t thread;
    atomic_bool assigned;
    atomic_bool dismissed;
    atomic_bool finished;
};

static void *drive(void *opaque)
{
    Worker *worker = opaque;
    Lane *lane = lane_new(&worker->options);
    while (!worker->dismissed) {
        if (!lane_step(lane, g_get_real_time(), worker->assigned))
            waker_wait(&worker->waker, NAP_US);
    }
    lane_finish(lane, g_get_real_time());
    lane_free(lane);
    worker->finished = true;
    return NULL;
}

Worker *worker_start(LaneOptions options)
{
    Worker *worker = g_new0(Worker, 1);
    worker->options = options;
    worker->options.waker = &worker->waker;
    worker->assigned = true;
    waker_init(&worker->waker);
    if (pthread_create(&worker->thread, NULL, drive, worker) != 0)
        g_error("cannot start a thread");
    return worker;
}

void worker_set_assigned(Worker *worker, bool assigned)
{
    worker->assigned = assigned;
}

void worker_dismiss(Worker *worker)
{
    worker->dismissed = true;
    waker_wake(&worker->waker);
}

bool worker_finished(const Worker *worker)
{
    return worker->finished;
}

void worker_free(Worker *worker)
{
    worker_dismiss(worker);
    pthread_join(worker->thread, NULL);
    waker_clear(&worker->waker);
    g_free(worker);
}
