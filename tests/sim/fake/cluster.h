/* The fake Kafka from the inside: logs, transactions and their coordinator. Nothing here takes time or fails;
 * the port's functions in this folder add the network. tests/sim/contract holds it to the real one. */
#pragma once

#include "kafka/writer.h"
#include "world/scheduler.h"

typedef struct Transaction Transaction;

typedef struct {
    Message message;
    const Transaction *transaction; /* NULL for none */
    int64_t horizon_us;             /* from when a tombstone may be dropped; 0 until the first cleaning */
} Entry;

/* A transaction's marker takes an offset and has a time, but no entry. */
typedef struct {
    int64_t offset;
    int64_t timestamp_ms;
} Marker;

typedef struct {
    struct Topic *topic;
    int32_t number;
    int64_t start;
    int64_t end;
    GPtrArray *entries;
    GArray *markers;    /* also those before the start */
    GArray *unmarked;   /* of the transactions that lack their marker here, oldest first */
    GPtrArray *readers; /* the threads to wake */
} Partition;

typedef struct Topic {
    char *name;
    int id;
    GHashTable *settings;
    GPtrArray *partitions;
    bool deleted; /* it is kept for those who still point to it */
} Topic;

typedef enum {
    TRANSACTION_OPEN,
    TRANSACTION_COMMITTED,
    TRANSACTION_ABORTED,
} TransactionState;

struct Transaction {
    TransactionState state;
    int64_t began_us;
    GPtrArray *entries;
    GPtrArray *unmarked; /* the partitions that await its marker */
};

/* One transactional id. */
typedef struct {
    int64_t epoch;
    int64_t timeout_us;
    Transaction *last; /* or NULL */
} Producer;

/* Hears of entries at the moment when they become committed. */
typedef void (*CommitObserver)(const GPtrArray *entries, bool transactional);

/* cluster.c */

/* In a thread. Until it is stopped, the cluster times transactions out, expires and compacts. */
void cluster_start(CommitObserver observer);
void cluster_stop(void);
/* After the scheduler's run. */
void cluster_free(void);

/* NULL if there is none. */
Topic *cluster_topic(const char *name);
Partition *cluster_partition(const char *topic, int32_t number);
/* With Kafka's default settings. */
Topic *cluster_create_topic(const char *name, int32_t partitions);
/* With `make_again`, an empty one with the same settings takes its place at once. */
void cluster_delete_topic(const char *name, bool make_again);
void topic_grow(Topic *topic, int32_t partitions);
void topic_set(Topic *topic, const char *name, const char *value);
bool topic_compacts(const Topic *topic);
/* "GROUP TOPIC PARTITION" to the committed offset plus one. */
GHashTable *cluster_group_offsets(void);

/* Copies the record. `transaction` may be NULL. */
const Entry *partition_append(Partition *partition, const Record *record, int64_t instant_us,
                              Transaction *transaction);
int64_t partition_stable_end(const Partition *partition);
/* The index of the first entry at this offset or after it. */
guint partition_seek(const Partition *partition, int64_t offset);

Transaction *transaction_begin(void);
/* The markers follow, each in its own time. */
void transaction_end(Transaction *transaction, TransactionState outcome);

Producer *cluster_producer(const char *transactional_id);
bool producer_in_transaction(const Producer *producer);
/* Aborts what is open, and starts the next epoch. */
void producer_fence(Producer *producer);

/* cleaner.c */

void partition_delete_before(Partition *partition, int64_t offset);
/* Expires or compacts it, as its settings allow, up to some point. */
void partition_clean(Partition *partition);
