#include "journal/transaction.h"

extern const char transaction_avsc[];

static void transaction_wire(Wire *wire, void *item)
{
    TransactionRecord *record = item;
    wire_long(wire, &record->at_us);
    wire_long(wire, &record->saved_at_us);
    wire_long(wire, &record->expected);
    wire_long(wire, &record->replays);
    wire_long(wire, &record->gone);
    wire_bytes(wire, &record->prints);
}

RecordType transaction_type = {
    .name = "transaction", .schemas = {[RECORD_FORMAT_1] = transaction_avsc}, .wire = transaction_wire};
