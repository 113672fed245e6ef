#include "lane/records.h"

#include "base/limits.h"
#include "codec/fingerprint.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "store/sorter.h"

/* So that a recovery has few checkpoints to read past. */
#define MARK_INTERVAL_US MINUTE_US
#define ENTRY_OVERHEAD_BYTES 160

/* One allocation: the bytes of its key and value follow it. */
typedef struct {
    Slice key;
    Slice value;  /* absent deletes */
    bool unheard; /* the journal has no record with this key */
} Change;

struct Records {
    Journal journal;
    Checkpoint *checkpoint;
    Mirror *mirror;
    MirrorMark mark;
    GHashTable *changes; /* a set of Change, by key */
    int64_t bytes;
};

static guint change_hash(const void *change)
{
    return (guint)fingerprint_of_bytes(((const Change *)change)->key);
}

static gboolean change_equal(const void *a, const void *b)
{
    return slice_equal(((const Change *)a)->key, ((const Change *)b)->key);
}

static int by_key(const void *a, const void *b)
{
    return sorter_compare((*(const Change *const *)a)->key, (*(const Change *const *)b)->key);
}

/* Kafka drops a deletion after a while, so a mirror that is older than that could keep what is deleted. */
static bool replay(Records *records, KafkaReader *reader, OffsetRange range, int64_t now_us, Error **error)
{
    MirrorMark *mark = &records->mark;
    if (mark->offset > range.end || ABS(now_us - mark->at_us) > JOURNAL_DELETE_RETENTION_US / 2) {
        if (!mirror_wipe(records->mirror, error))
            return false;
        *mark = (MirrorMark){0, now_us};
    }
    range.start = MAX(range.start, mark->offset);
    Scan scan = scan_of(reader, records->journal.topic, records->journal.partition, range);
    int64_t bytes = 0;
    for (const Fetched *record; scan_next(&scan, &record, error);) {
        if (record == NULL) {
            *mark = (MirrorMark){range.end, now_us};
            return mirror_apply(records->mirror, *mark, error);
        }
        const Message *message = &record->message;
        if (message->key.size == 0 || slice_equal(message->key, slice_of_text(CHECKPOINT_KEY)))
            continue;
        mirror_put(records->mirror, message->key, message->value);
        bytes += (int64_t)(message->key.size + message->value.size);
        if (bytes < CHUNK_BYTES_MAX)
            continue;
        bytes = 0;
        if (!mirror_apply(records->mirror, (MirrorMark){message->offset + 1, mark->at_us}, error))
            break;
    }
    return false;
}

Records *records_recover(Store *store, KafkaReader *reader, Journal journal, OffsetRange range,
                         Checkpoint *checkpoint, int64_t now_us, Error **error)
{
    Records *records = g_new(Records, 1);
    *records = (Records){journal, checkpoint,
                         .changes = g_hash_table_new_full(change_hash, change_equal, g_free, NULL)};
    records->mirror = mirror_open(store, (uint64_t)checkpoint->mirror, &records->mark, error);
    if (records->mirror != NULL &&
        (!checkpoint->has_records || replay(records, reader, range, now_us, error)))
        return records;
    records_free(records);
    return NULL;
}

void records_free(Records *records)
{
    if (records == NULL)
        return;
    mirror_free(records->mirror);
    g_hash_table_unref(records->changes);
    g_free(records);
}

static Change *find_change(const Records *records, Slice key)
{
    return g_hash_table_lookup(records->changes, &(Change){.key = key});
}

bool records_get(Records *records, Slice key, Buffer *value, Error **error)
{
    const Change *change = find_change(records, key);
    value->size = 0;
    if (change != NULL)
        buffer_append(value, change->value);
    return change != NULL || !records->checkpoint->has_records ||
           mirror_get(records->mirror, key, value, error);
}

void records_expect(Records *records, const Slice *keys, size_t count)
{
    if (records->checkpoint->has_records)
        mirror_read_ahead(records->mirror, keys, count);
}

bool records_each(Records *records, const char *prefix, RecordVisitor visit, void *context, Error **error)
{
    return records_each_from(records, prefix, (Slice){0}, visit, context, error);
}

bool records_each_from(Records *records, const char *prefix, Slice from, RecordVisitor visit, void *context,
                       Error **error)
{
    return !records->checkpoint->has_records ||
           mirror_each(records->mirror, prefix, from, visit, context, error);
}

bool records_all_committed(const Records *records)
{
    return g_hash_table_size(records->changes) == 0;
}

static int64_t bytes_of(const Change *change)
{
    return (int64_t)(change->key.size + change->value.size) + ENTRY_OVERHEAD_BYTES;
}

static Slice copy_to(uint8_t *place, Slice bytes)
{
    return bytes.data ? slice_of(memcpy(place, bytes.data, bytes.size), bytes.size) : bytes;
}

static void change(Records *records, Slice key, Slice value, bool unheard)
{
    Change *later = g_malloc(sizeof *later + key.size + value.size);
    uint8_t *bytes = (uint8_t *)(later + 1);
    *later = (Change){copy_to(bytes, key), copy_to(bytes + key.size, value), unheard};
    const Change *earlier = find_change(records, key);
    if (earlier != NULL) {
        later->unheard = earlier->unheard;
        records->bytes -= bytes_of(earlier);
        g_hash_table_remove(records->changes, earlier);
    }
    if (later->unheard && value.data == NULL) {
        g_free(later);
        return;
    }
    records->bytes += bytes_of(later);
    g_hash_table_add(records->changes, later);
}

void records_add(Records *records, Slice key, Slice value)
{
    change(records, key, value, true);
}

void records_replace(Records *records, Slice key, Slice value)
{
    change(records, key, value, false);
}

void records_delete(Records *records, Slice key)
{
    change(records, key, (Slice){0}, false);
}

bool records_crowded(const Records *records)
{
    return records->bytes >= JOURNAL_CHANGES_BYTES_MAX;
}

bool records_append(Records *records, KafkaWriter *writer, Error **error)
{
    guint count = 0;
    g_autofree void **changes = g_hash_table_get_keys_as_array(records->changes, &count);
    /* The store takes keys faster in their order. */
    qsort((void *)changes, count, sizeof *changes, by_key);
    for (guint i = 0; i < count; i++) {
        const Change *next = changes[i];
        Record record = {records->journal.topic, records->journal.partition, next->key, .value = next->value};
        if (!kafka_writer_append(writer, &record, NULL, error))
            return false;
        mirror_put(records->mirror, record.key, record.value);
        records->checkpoint->has_records = true;
    }
    return true;
}

bool records_committed(Records *records, int64_t end, int64_t now_us, Error **error)
{
    bool changed = g_hash_table_size(records->changes) > 0;
    if (!changed &&
        (!records->checkpoint->has_records || ABS(now_us - records->mark.at_us) < MARK_INTERVAL_US))
        return true;
    g_hash_table_remove_all(records->changes);
    records->bytes = 0;
    records->mark = (MirrorMark){end, now_us};
    return mirror_apply(records->mirror, records->mark, error);
}
