/* A lane: the unit of order, ownership and scale. It stages the postings of its input partitions and
 * publishes them in collective runs. One thread drives it. It reads no clock and never sleeps. */
#pragma once

#include "base/waker.h"
#include "config/config.h"
#include "journal/watch.h"
#include "kafka/kafka.h"
#include "store/store.h"

typedef struct Lane Lane;

/* All of it must outlive the lane. */
typedef struct {
    const Config *config;
    const Application *application;
    int32_t number;
    Kafka *kafka;
    Store *store;
    Waker *waker;             /* woken when postings or commands arrive */
    int64_t memory_bytes;     /* this lane's share */
    const Versions *versions; /* of the application's structures; the newest is the configured one */
    CatalogWatch *watch;
} LaneOptions;

Lane *lane_new(const LaneOptions *options);
void lane_free(Lane *lane);

/* Does one bounded action, and is false if there was nothing to do. It deals with every error itself, by
 * recovering; but it fences another writer only while `assigned` says that the lane is this node's. */
bool lane_step(Lane *lane, int64_t now_us, bool assigned);
/* Stores what is gathered in memory, so that the next start need not fetch it again. */
void lane_finish(Lane *lane, int64_t now_us);
