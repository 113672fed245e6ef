/* Private to this folder: one admin request. First `admin_call_begin`, then the request on `handle`,
 * `options` and `queue`, then `admin_call_wait`. */
#pragma once

#include "kafka/client.h"

typedef struct {
    Kafka *kafka;
    rd_kafka_t *handle;
    rd_kafka_queue_t *queue;
    rd_kafka_AdminOptions_t *options;
    rd_kafka_event_t *result;
    Client *stand_in; /* NULL if `handle` is that of `admin` */
    bool doubts_coordinator;
} AdminCall;

AdminCall admin_call_begin(Kafka *kafka);
/* For a request to a group's coordinator. A handle that keeps asking never notices that the coordinator has
 * moved or died, so the next such call gets a new one, unless the caller clears `doubts_coordinator`. */
AdminCall group_call_begin(Kafka *kafka);
bool admin_call_wait(AdminCall *call, Error **error);
void admin_call_end(AdminCall *call);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AdminCall, admin_call_end)
