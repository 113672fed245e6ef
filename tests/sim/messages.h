/* A posting as each input wants it written. Only Debezium has a message for each slot. The caller frees. */
#pragma once

#include "source.h"

char *message_key(const Posting *posting, int slot);
/* NULL for a tombstone. Without `as_sent`, it is mended. */
char *message_value(const Posting *posting, int slot, bool as_sent);
char *message_transaction_end(const Posting *posting);
char *message_confirmation(const Posting *posting, bool ok);
/* A line of an export. */
void message_put_row(GString *text, int document, int slot, Row row);
