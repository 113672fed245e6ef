/* Turns SIGTERM and SIGINT into a request to stop. Calls to a schema registry are interrupted at once, and
 * those to Kafka if they still wait a little later. */
#pragma once

#include "config/config.h"
#include "kafka/kafka.h"

typedef struct Shutdown Shutdown;

/* Threads started after this leave the signals to it. */
Shutdown *shutdown_watch(const Config *config, Kafka *kafka);
void shutdown_free(Shutdown *shutdown);

bool shutdown_requested(const Shutdown *shutdown);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shutdown, shutdown_free)
