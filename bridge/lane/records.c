#include "lane/records.h"

#include "base/arena.h"
#include "base/limits.h"
#include "journal/kinds.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"

/* So that a recovery has few checkpoints to read past. */
#define MARK_INTERVAL_US MINUTE_US
#define ENTRY_OVERHEAD_BYTES 160
/* librdkafka sends a partition's next batch of small messages only once the last is acknowledged, and spins
 * until then. So it is given one batch at a time. */
#define KAFKA_BATCH_BYTES 900000
#define KAFKA_FRAME_BYTES 16

typedef struct Change {
    Slice key;
    Slice value;  /* absent deletes */
    size_t room;  /* the bytes that are set aside at the value */
    bool unheard; /* the journal has no record with this key */
    struct Change *next;
} Change;

struct Records {
    Journal journal;
    Checkpoint *checkpoint;
    RecordFormat format;
    Mirror *mirror;
    MirrorMark mark;
    GHashTable *changes; /* a set of Change, by key */
    Change *first;       /* in the order in which they came, and so in that of their memory */
    Change *last;
    Arena memory;
    int64_t bytes;
    int64_t value_bytes_max;
};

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
        if (!journal_check_record(message->key, message->value, error))
            return false;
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

/* Sets `next` to the least key beyond this record's kind. */
static bool check_first_of_kind(void *next, Slice key, Slice value, Error **error)
{
    const uint8_t *slash = memchr(key.data, '/', key.size);
    buffer_append(next, slice_of(key.data, slash ? (size_t)(slash - key.data) : key.size));
    buffer_append_byte(next, slash ? '/' + 1 : '\0');
    journal_check_record(key, value, error);
    return false;
}

/* A newer release may have filled the mirror, and then the replay has not met its kinds of record. A newer
 * format of a known kind shows where the record is decoded. */
static bool check_mirrored_kinds(Records *records, Error **error)
{
    g_auto(Buffer) from = {0}, next = {0};
    do {
        next.size = 0;
        if (!mirror_each(records->mirror, "", buffer_slice(&from), check_first_of_kind, &next, error))
            return false;
        from.size = 0;
        buffer_append(&from, buffer_slice(&next));
    } while (from.size > 0);
    return true;
}

Records *records_recover(Store *store, KafkaReader *reader, Journal journal, OffsetRange range,
                         Checkpoint *checkpoint, RecordFormat format, int64_t now_us, Error **error)
{
    Records *records = g_new(Records, 1);
    *records = (Records){journal, checkpoint, format, .changes = slice_set_new(NULL)};
    records->mirror = mirror_open(store, (uint64_t)checkpoint->mirror, &records->mark, error);
    bool recovered = records->mirror != NULL;
    if (recovered && checkpoint->has_records)
        recovered = replay(records, reader, range, now_us, error) && check_mirrored_kinds(records, error);
    if (recovered)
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
    arena_release(&records->memory);
    g_free(records);
}

void records_set_value_bytes_max(Records *records, int64_t bytes)
{
    records->value_bytes_max = bytes;
}

int64_t records_value_bytes_max(const Records *records)
{
    return records->value_bytes_max;
}

static Change *find_change(const Records *records, Slice key)
{
    return g_hash_table_lookup(records->changes, &key);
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

static bool is_void(const Change *change)
{
    return change->unheard && change->value.data == NULL;
}

static Change *change_new(Records *records, Slice key, bool unheard)
{
    Change *change = arena_take(&records->memory, sizeof *change);
    *change = (Change){arena_keep(&records->memory, key), .unheard = unheard};
    *(records->last ? &records->last->next : &records->first) = change;
    records->bytes += (int64_t)key.size + ENTRY_OVERHEAD_BYTES;
    g_hash_table_add(records->changes, change);
    return records->last = change;
}

/* It doubles, or a document that grows with each posting would soon end the batch. */
static void *make_room(Records *records, Change *change, size_t size)
{
    if (size <= change->room)
        return (void *)change->value.data;
    change->room = MAX(size, 2 * change->room);
    records->bytes += (int64_t)change->room;
    return arena_take(&records->memory, change->room);
}

static void change(Records *records, Slice key, Slice value, bool unheard)
{
    Change *change = find_change(records, key);
    if (change == NULL)
        change = change_new(records, key, unheard);
    if (value.data == NULL) {
        change->value = value;
        change->room = 0;
    } else {
        g_assert(value.size > 0);
        change->value =
            slice_of(memcpy(make_room(records, change, value.size), value.data, value.size), value.size);
    }
    if (is_void(change))
        g_hash_table_remove(records->changes, change);
}

void records_encode(const Records *records, RecordType *type, const void *record, Buffer *out)
{
    record_encode(type, records->format, record, out);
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

bool records_append(Records *records, KafkaWriter *writer, Landing *landing, Error **error)
{
    size_t batch_bytes = 0;
    for (const Change *next = records->first; next != NULL; next = next->next) {
        if (is_void(next))
            continue;
        if (batch_bytes > KAFKA_BATCH_BYTES) {
            if (!kafka_writer_flush(writer, error))
                return false;
            batch_bytes = 0;
        }
        batch_bytes += next->key.size + next->value.size + KAFKA_FRAME_BYTES;
        Record record = {records->journal.topic, records->journal.partition, next->key, .value = next->value};
        if (!kafka_writer_append(writer, &record, landing, error))
            return false;
        mirror_put(records->mirror, record.key, record.value);
        records->checkpoint->has_records = true;
    }
    return true;
}

bool records_committed(Records *records, int64_t end, int64_t now_us, Error **error)
{
    bool changed = g_hash_table_size(records->changes) > 0;
    g_hash_table_remove_all(records->changes);
    arena_clear(&records->memory);
    records->first = records->last = NULL;
    records->bytes = 0;
    if (!changed &&
        (!records->checkpoint->has_records || ABS(now_us - records->mark.at_us) < MARK_INTERVAL_US))
        return true;
    records->mark = (MirrorMark){end, now_us};
    return mirror_apply(records->mirror, records->mark, error);
}
