/* The thread that drives one lane. Its functions are for the node's main thread. */
#pragma once

#include "lane/lane.h"

typedef struct Worker Worker;

/* The worker brings its own waker. */
Worker *worker_start(LaneOptions options);
/* Whether the group says that the lane is this node's. */
void worker_set_assigned(Worker *worker, bool assigned);
/* Asks it to end after its present step. */
void worker_dismiss(Worker *worker);
bool worker_finished(const Worker *worker);
/* Dismisses it and waits. */
void worker_free(Worker *worker);
