/* A transactional producer, for one thread. After any error it is spent: free it, and recover. */
#pragma once

#include "kafka/kafka.h"

typedef struct KafkaWriter KafkaWriter;

/* The code of an ERROR_FENCED for a writer that was idle for days. Nothing is wrong: a new one will work. */
#define CODE_PRODUCER_EXPIRED "producer_expired"

typedef struct {
    const char *transactional_id; /* NULL for none: then a flush is final */
    int64_t queue_bytes;          /* appending waits while this much is unacknowledged */
    int64_t timeout_us;           /* of a transaction; 0 for the user's setting, else a minute */
    bool idempotent; /* with no transactions: records keep their order and come once, for a slower start */
} WriterOptions;

/* As a partition: the one that Java's producer would choose for the key. */
#define PARTITION_BY_KEY (-1)
/* Which one that is. */
int32_t kafka_partition_of(Slice key, int32_t partitions);

typedef struct {
    const char *topic;
    int32_t partition;
    Slice key;
    Slice value;
    const MessageHeader *headers;
    size_t header_count;
} Record;

/* Where the records that were appended with it landed. Start it at zero; it is complete after a flush. */
typedef struct {
    int64_t records;
    int64_t first_offset;
    int64_t last_offset;
} Landing;

/* Whether librdkafka takes the user's properties, all together, for a transactional producer. */
bool kafka_writer_check(Kafka *kafka, Error **error);
/* Fences every earlier writer with this id, and returns when its transaction has ended. */
KafkaWriter *kafka_writer_new(Kafka *kafka, const WriterOptions *options, Error **error);
/* Aborts an open transaction if that is quickly done. Touches no Landing. */
void kafka_writer_free(KafkaWriter *writer);

/* Copies the record, and begins a transaction if none is open. `landing` may be NULL. */
bool kafka_writer_append(KafkaWriter *writer, const Record *record, Landing *landing, Error **error);
bool kafka_writer_flush(KafkaWriter *writer, Error **error);
/* False proves nothing: the transaction may have committed. Only the journal can tell. */
bool kafka_writer_commit(KafkaWriter *writer, Error **error);
/* False after a commit that sent EndTxn twice: the stray one could end the next transaction (KAFKA-17754). */
bool kafka_writer_reusable(const KafkaWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaWriter, kafka_writer_free)
