/* Noticing that the catalog, a lane's journal or the topic of requests is lost.
 *
 * Kafka makes a deleted topic look like one that was never written, and not every build sees topic ids. So
 * the topics vouch for each other: the catalog notes each journal once it is written, and a journal that is
 * written shows that the catalog was. For example, a lane commits its first checkpoint and notes
 * `begun/shop.state.sales/0`. If that partition is later found empty, or with another journal, it is lost. */
#pragma once

#include "journal/ledger.h"

#define CODE_JOURNAL_LOST "journal_lost"

/* schemas/records/begun.avsc. Its record is an int64_t. */
extern RecordType begun_type;

/* For an application of which the catalog has no version. `catalog` is NULL if there is no such topic. If it
 * turns out to be a step behind, it is refreshed. */
bool losses_check_catalog(const Bridge *bridge, Ledger **catalog, const Application *application,
                          Error **error);
/* For those who do not own the application's lanes. */
bool losses_check_journals(const Bridge *bridge, const Ledger *catalog, const Application *application,
                           Error **error);
/* For a lane. `id` is its checkpoint's `mirror`. Sets `noted` to whether the catalog knows of its journal. */
bool losses_check_journal(const Ledger *catalog, Journal journal, int64_t id, bool *noted, Error **error);
/* Once the journal has a checkpoint with this id. */
bool losses_note_journal(Kafka *kafka, const Config *config, Journal journal, int64_t id, Error **error);

/* The ledger of requests, as ledger_open gives it, unless it is lost. */
Ledger *losses_open_requests(const Bridge *bridge, const LedgerChange *coming, Error **error);
bool losses_note_requests(const Bridge *bridge, const Ledger *catalog, Error **error);

/* An operator's decision to go on without what this topic had. ERROR_REFUSED unless it is lost. */
bool losses_accept(const Bridge *bridge, const char *topic, Error **error);
