/* A journal that many writers share, each with its own keys and its own transactional id, read whole into
 * memory. */
#pragma once

#include "journal/bridge.h"
#include "journal/journal.h"

typedef struct Ledger Ledger;

typedef struct {
    const char *transactional_id;
    int64_t timeout_us; /* of the transaction; 0 for the user's setting */
    /* Decides from the ledger, and writes. It is called again if the outcome is in doubt or another writer
     * came between, so it must notice its own effect. Write to the ledger last: others wait from then on. */
    bool (*apply)(Ledger *ledger, void *context, Error **error);
    void *context;
} LedgerChange;

#define CODE_LEDGER_CUT "ledger_cut"

/* A killed writer holds up the ledger's other readers for this long. */
#define LEDGER_TIMEOUT_US (10 * SECOND_US)

/* Reads it. `bridge` must outlive the result. Takes `topic`. With the id and timeout of a `coming` change it
 * fences first, so as not to wait for a transaction that a killed predecessor left open. */
Ledger *ledger_open(const Bridge *bridge, char *topic, const LedgerChange *coming, Error **error);
/* The same, but it never waits: it stops at the first open transaction, now and in each refresh. Whatever
 * a reader of the other kind has seen lies before that. It is not for changes. */
Ledger *ledger_open_stable(const Bridge *bridge, char *topic, Error **error);
void ledger_free(Ledger *ledger);
/* Reads on to the high watermark, so it waits for open transactions. */
bool ledger_refresh(Ledger *ledger, Error **error);

/* The offset up to which it has been read. */
int64_t ledger_position(const Ledger *ledger);
/* The record's bytes, absent if there is none. They are valid until the next refresh or change. */
Slice ledger_get(const Ledger *ledger, const char *key);
/* The rest of each key that starts with `prefix`, sorted. The caller owns the list. */
GPtrArray *ledger_names(const Ledger *ledger, const char *prefix);

/* Fences, refreshes, applies and commits. The ledger shows the change after the next refresh. */
bool ledger_change(Ledger *ledger, const LedgerChange *change, Error **error);

/* Only within `apply`. */
bool ledger_put(Ledger *ledger, const char *key, RecordType *type, const void *record, Error **error);
/* In the given format, and only if the ledger does not have the record so already. */
bool ledger_update(Ledger *ledger, const char *key, RecordType *type, RecordFormat format, const void *record,
                   Error **error);
bool ledger_delete(Ledger *ledger, const char *key, Error **error);
/* For other records that commit with the change. */
KafkaWriter *ledger_writer(const Ledger *ledger);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)
