/* How a node is known in its group: by its host, its store and its configuration. So a node that restarts
 * takes its old place at once, one that comes back with other lanes causes a rebalance, and nodes can tell
 * whether they agree. */
#pragma once

#include "config/config.h"
#include "kafka/kafka.h"

/* The caller frees it. */
char *node_instance(const Config *config);
/* Sets `problem` to a sentence on the nodes whose configurations differ from this one, or to NULL. */
bool node_find_disagreement(const Config *config, Kafka *kafka, char **problem, Error **error);
