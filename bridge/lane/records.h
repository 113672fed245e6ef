/* The keyed records of a lane's journal, other than its checkpoint. Changes gather in memory, go into the
 * next transaction, and reach the store's mirror only after the commit, together with their journal offset.
 */
#pragma once

#include "journal/checkpoint.h"
#include "store/mirror.h"

typedef struct Records Records;

/* Brings the mirror up to `range`, the whole journal. It keeps the checkpoint's `has_records` up to date. */
Records *records_recover(Store *store, KafkaReader *reader, Journal journal, OffsetRange range,
                         Checkpoint *checkpoint, RecordFormat format, int64_t now_us, Error **error);
void records_free(Records *records);

/* The largest value that the journal's topic takes. It is known before any record is changed. */
void records_set_value_bytes_max(Records *records, int64_t bytes);
int64_t records_value_bytes_max(const Records *records);

/* Replaces what `out` holds with the record, in the format that the journal is written in. */
void records_encode(const Records *records, RecordType *type, const void *record, Buffer *out);

/* Sets `value` to the record, or empties it. */
bool records_get(Records *records, Slice key, Buffer *value, Error **error);
/* Says which keys will soon be got. */
void records_expect(Records *records, const Slice *keys, size_t count);
/* Only those that are committed. */
bool records_each(Records *records, const char *prefix, RecordVisitor visit, void *context, Error **error);
bool records_each_from(Records *records, const char *prefix, Slice from, RecordVisitor visit, void *context,
                       Error **error);
bool records_all_committed(const Records *records);
/* For a key that has no record: if it is deleted again before the commit, the journal never hears of it. */
void records_add(Records *records, Slice key, Slice value);
void records_replace(Records *records, Slice key, Slice value);
void records_delete(Records *records, Slice key);
/* Whether so much has gathered that the caller should commit. */
bool records_crowded(const Records *records);

bool records_append(Records *records, KafkaWriter *writer, Landing *landing, Error **error);
/* `end` is the offset after the transaction's last record. */
bool records_committed(Records *records, int64_t end, int64_t now_us, Error **error);
