/* What a lane's journal remembers of a source transaction. */
#pragma once

#include "journal/record.h"

/* Then comes its id. */
#define TRANSACTION_KEY "transaction/"

/* schemas/records/transaction.avsc explains the fields. */
typedef struct {
    int64_t at_us;
    int64_t saved_at_us;
    int64_t expected;
    int64_t replays;
    int64_t gone;
    Slice prints;
} TransactionRecord;

extern RecordType transaction_type;
