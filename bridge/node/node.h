/* A node: one `serve` process. It joins the group of nodes and runs a thread for each lane that it is given.
 */
#pragma once

#include "config/config.h"
#include "kafka/kafka.h"

/* Returns after SIGTERM or SIGINT. Call it before any thread of ours is started. */
bool node_serve(const Config *config, Kafka *kafka, Error **error);
