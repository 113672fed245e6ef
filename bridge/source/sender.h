/* A producer of an application's postings, in transactions. After any error it is spent. */
#pragma once

#include "config/config.h"
#include "journal/record.h"
#include "kafka/kafka.h"

typedef struct Sender Sender;

/* Shared by all who post the states of rows, so that none posts what it read before another did. */
#define ROLE_OF_STATES "states"

typedef struct {
    const char *role; /* ends its transactional id: a later sender with the same role fences this one */
    int64_t bytes;    /* about how much one transaction will hold, which sets how long it may take */
    bool in_parts;    /* it commits every few seconds, for postings that do no harm if they come again */
} SenderOptions;

/* Returns when the transaction of its predecessor has ended. */
Sender *sender_open(const Config *config, Kafka *kafka, const Application *application,
                    const SenderOptions *options, Error **error);
void sender_free(Sender *sender);

/* Whether the topic takes such a message. */
bool sender_check_size(const Sender *sender, Slice key, Slice value, Error **error);
/* An absent `value` is a tombstone. */
bool sender_put(Sender *sender, Slice key, Slice value, Error **error);
/* Commits, for a caller that goes on. */
bool sender_end_part(Sender *sender, Error **error);
/* Does that if a part is due. For a caller that has nothing to put for a while. */
bool sender_tend(Sender *sender, Error **error);
/* Waits until the brokers have all postings. */
bool sender_flush(Sender *sender, Error **error);
/* Adds a record of the catalog, or with NULL its deletion. Call it last: the catalog's readers wait from
 * then on. */
bool sender_note(Sender *sender, const char *key, RecordType *type, const void *record, Error **error);
/* False proves nothing: it may have committed. */
bool sender_commit(Sender *sender, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sender, sender_free)
