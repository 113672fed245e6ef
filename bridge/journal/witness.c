#include "journal/witness.h"

#include "codec/fingerprint.h"

/* Enough to tell messages apart, and little enough to cost nothing beside a fetch. */
#define SAMPLE_BYTES_MAX 4096

void witness_wire(Wire *wire, Witness *witness)
{
    wire_long(wire, &witness->end);
    wire_long(wire, &witness->timestamp_ms);
    wire_long(wire, &witness->fingerprint);
    wire_long(wire, &witness->since);
    wire_long(wire, &witness->newest_ms);
}

static uint64_t fingerprint_of_start(Slice bytes)
{
    return fingerprint_of_bytes(slice_of(bytes.data, MIN(bytes.size, SAMPLE_BYTES_MAX))) + bytes.size;
}

/* Never 0. */
static int64_t fingerprint_of_message(const Message *message)
{
    uint64_t mixed = (31 * fingerprint_of_start(message->key)) + fingerprint_of_start(message->value);
    return (int64_t)MAX(mixed, 1);
}

void witness_take(Witness *witness, const Message *message)
{
    witness_pass(witness, message);
    if (message->offset < witness->end)
        return;
    witness->end = message->offset + 1;
    witness->timestamp_ms = message->timestamp_ms;
    witness->fingerprint = fingerprint_of_message(message);
}

bool witness_resembles(const Witness *witness, const Message *message)
{
    return message->timestamp_ms == witness->timestamp_ms &&
           (witness->fingerprint == 0 || witness->fingerprint == fingerprint_of_message(message));
}
