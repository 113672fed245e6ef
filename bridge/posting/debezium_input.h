/* Reads Debezium's change events, and the ends of its transactions. */
#pragma once

#include "posting/members.h"
#include "posting/posting.h"

typedef struct DebeziumInput DebeziumInput;

DebeziumInput *debezium_input_new(const Application *application, Encoding encoding, Strangers *strangers);
void debezium_input_free(DebeziumInput *input);

/* As posting_read. The message's topic says whose event it is. With a `transaction_topic`, the posting's id
 * is that of its transaction, if it has one. */
bool debezium_input_read(DebeziumInput *input, const Message *message, Posting *posting, Error **error);
/* As posting_read_transaction_end. */
bool debezium_input_read_end(DebeziumInput *input, const Message *message, TransactionEnd *end,
                             Error **error);
