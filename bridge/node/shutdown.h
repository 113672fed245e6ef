/* Turns SIGTERM and SIGINT into a request to stop. Kafka calls that still wait a little later are
 * interrupted. */
#pragma once

#include "kafka/kafka.h"

typedef struct Shutdown Shutdown;

/* Threads started after this leave the signals to it. */
Shutdown *shutdown_watch(Kafka *kafka);
void shutdown_free(Shutdown *shutdown);

bool shutdown_requested(const Shutdown *shutdown);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shutdown, shutdown_free)
