/* Debezium's transaction metadata: the block in a change event, and the message at a transaction's end. */
#pragma once

#include "codec/token.h"
#include "posting/posting.h"

/* When the event happened at the source, if it says so. */
bool debezium_source_time(const Token *envelope, int64_t *at_us);

/* Appends its place in the source's log, if it has one. */
bool debezium_put_position(const Token *envelope, Buffer *out);

/* If the event is in a transaction, sets the posting's id, and the state's print and order. The rest of the
 * state must be set. */
bool debezium_place_event(const Token *envelope, Posting *posting, State *state, Buffer *scratch,
                          Error **error);

/* `at_us` is left as it is unless the message has a time. */
bool debezium_read_end(const Application *application, const Token *object, TransactionEnd *end,
                       Error **error);
