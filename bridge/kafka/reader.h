/* A read_committed consumer of partitions chosen by hand, for one thread. It belongs to no group. */
#pragma once

#include "base/waker.h"
#include "kafka/kafka.h"

typedef struct KafkaReader KafkaReader;

typedef struct {
    int64_t queue_bytes; /* how much to fetch ahead */
    /* For a reader that stays at the end of its partitions: it polls the broker less often, and wakes this
     * when messages arrive. NULL for one that scans. */
    Waker *waker;
} ReaderOptions;

typedef struct {
    Message message;
    /* Not a message: nothing committed is left before `message.offset`, the partition's stable end.
     * Transaction markers are never delivered, so this is how a position gets past them. */
    bool at_end;
    void *tag; /* as given for its partition */
    void *native;
} Fetched;

KafkaReader *kafka_reader_new(Kafka *kafka, const ReaderOptions *options, Error **error);
void kafka_reader_free(KafkaReader *reader);

bool kafka_reader_add(KafkaReader *reader, const char *topic, int32_t partition, int64_t offset, void *tag,
                      Error **error);
void kafka_reader_clear(KafkaReader *reader);

/* Gives what has arrived, waiting at most `wait_us` for the first; it stays valid until the next call on the
 * reader. A position that the log does not have is an error, and after any error the reader must be cleared.
 */
bool kafka_reader_fetch(KafkaReader *reader, int64_t wait_us, const Fetched **fetched, size_t *count,
                        Error **error);
/* Sets `headers`, an array of MessageHeader, to those of a fetched message. */
void kafka_fetched_headers(const Fetched *fetched, GArray *headers);

/* From the log's start to its last stable offset: what can be read without waiting for a transaction. */
bool kafka_reader_stable_offsets(KafkaReader *reader, const char *topic, int32_t partition,
                                 OffsetRange *range, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaReader, kafka_reader_free)
