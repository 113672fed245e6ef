/* A node's place in the group of nodes, which it takes back if Kafka gives it to another. */
#pragma once

#include "config/config.h"
#include "kafka/group.h"

typedef struct Place Place;

/* It borrows both. */
Place *place_take(const Config *config, Kafka *kafka, Error **error);
void place_leave(Place *place);

/* False if the node cannot stay in the group. The place can then only be left. */
bool place_poll(Place *place, int64_t wait_us, Error **error);
/* Valid until the next poll. */
const Membership *place_membership(const Place *place);

/* Compares the nodes' configurations, once after each rebalance, and logs what has changed. True if it did;
 * `problem` is then a sentence that lasts until the next call, or NULL if they agree. */
bool place_compare_configurations(Place *place, const char **problem);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, place_leave)
