/* Postings that wait in an unlinked temporary file, to be posted whole or not at all. What is sent is thus
 * what was checked, even if their source is a pipe or changes meanwhile. */
#pragma once

#include "kafka/kafka.h"
#include "model/application.h"

typedef struct Outbox Outbox;

/* `source` names the file that the postings come from, for errors. */
Outbox *outbox_new(const char *source, Error **error);
void outbox_free(Outbox *outbox);

bool outbox_add(Outbox *outbox, int64_t line, Slice key, Slice value, Error **error);
int64_t outbox_count(const Outbox *outbox);

/* Sends them to the application's topic, in order and in one transaction. `bridge` is the bridge's name. */
bool outbox_post(Outbox *outbox, Kafka *kafka, const char *bridge, const Application *application,
                 Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outbox, outbox_free)
