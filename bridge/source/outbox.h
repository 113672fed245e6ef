/* Postings that wait in an unlinked temporary file, to be posted whole or not at all. What is sent is thus
 * what was checked, even if their source is a pipe or changes meanwhile. */
#pragma once

#include "source/sender.h"

typedef struct Outbox Outbox;

/* `source` names the file that the postings come from, for errors. */
Outbox *outbox_new(const char *source, Error **error);
void outbox_free(Outbox *outbox);

/* `line` is 0 if there is none. An absent `value` is a tombstone. */
bool outbox_add(Outbox *outbox, int64_t line, Slice key, Slice value, Error **error);
int64_t outbox_count(const Outbox *outbox);
int64_t outbox_bytes(const Outbox *outbox);

/* Puts them to the sender, in order, and does not commit. */
bool outbox_send(Outbox *outbox, Sender *sender, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outbox, outbox_free)
