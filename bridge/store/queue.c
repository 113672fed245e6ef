#include "store/queue.h"

#include "codec/binary.h"
#include "store/database.h"

struct Queue {
    Store *store;
    uint64_t id;
    int64_t head; /* seeks start here, so that they pass no deleted keys */
    bool has_strays;
    bool has_unlogged;
    rocksdb_pinnableslice_t *read;
};

typedef struct {
    Chunk chunk; /* with the size of its bytes only */
    uint64_t sequence;
} Entry;

static Key entry_key(uint64_t queue, int64_t end)
{
    return key_add(key_add(key_of('q'), queue), (uint64_t)end);
}

static Key unlogged_key(uint64_t queue)
{
    return key_add(key_of('u'), queue);
}

/* The entries of one queue, in order. */
typedef struct {
    Store *store;
    rocksdb_readoptions_t *options;
    rocksdb_iterator_t *iterator;
    bool started;
    bool broken;
    Key limit; /* the options point into it */
} Walk;

static void walk_free(Walk *walk)
{
    rocksdb_iter_destroy(walk->iterator);
    rocksdb_readoptions_destroy(walk->options);
    g_free(walk);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Walk, walk_free)

/* Starts at the first chunk that ends after `position`. */
static Walk *walk_new(Store *store, uint64_t queue, int64_t position)
{
    Walk *walk = g_new(Walk, 1);
    *walk =
        (Walk){.store = store, .options = rocksdb_readoptions_create(), .limit = entry_key(queue, INT64_MAX)};
    rocksdb_readoptions_set_iterate_upper_bound(walk->options, KEY_ARGS(walk->limit));
    walk->iterator = rocksdb_create_iterator(store->db, walk->options);
    Key first = entry_key(queue, position + 1);
    rocksdb_iter_seek(walk->iterator, KEY_ARGS(first));
    return walk;
}

static bool walk_next(Walk *walk, Entry *entry)
{
    if (walk->started)
        rocksdb_iter_next(walk->iterator);
    walk->started = true;
    if (!rocksdb_iter_valid(walk->iterator))
        return false;
    size_t size;
    const char *value = rocksdb_iter_value(walk->iterator, &size);
    Cursor cursor = cursor_of(slice_of(value, size));
    entry->sequence = (uint64_t)cursor_long(&cursor);
    entry->chunk.start = cursor_long(&cursor);
    entry->chunk.end = cursor_long(&cursor);
    entry->chunk.postings = cursor_long(&cursor);
    entry->chunk.layout = (uint64_t)cursor_long(&cursor);
    entry->chunk.bytes = slice_of(NULL, (size_t)cursor_long(&cursor));
    walk->broken = cursor.broken;
    return !walk->broken;
}

/* Whether the walk has met no error so far. */
static bool walk_check(const Walk *walk, Error **error)
{
    char *status = NULL;
    rocksdb_iter_get_error(walk->iterator, &status);
    return store_check(walk->store, status, error) &&
           (!walk->broken || store_damaged(walk->store, "a chunk's entry is cut short", error));
}

static void put_entry(rocksdb_writebatch_t *batch, uint64_t queue, const Entry *entry)
{
    const Chunk *chunk = &entry->chunk;
    const int64_t fields[] = {(int64_t)entry->sequence, chunk->start,           chunk->end,
                              chunk->postings,          (int64_t)chunk->layout, (int64_t)chunk->bytes.size};
    uint8_t value[G_N_ELEMENTS(fields) * BINARY_LONG_BYTES_MAX];
    uint8_t *end = value;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        end = binary_write_long(end, fields[i]);
    Key key = entry_key(queue, chunk->end);
    rocksdb_writebatch_put(batch, KEY_ARGS(key), (const char *)value, (size_t)(end - value));
}

/* Of the chunks that end after `after` and not after `through`. */
static bool delete_chunks(Queue *queue, rocksdb_writebatch_t *batch, int64_t after, int64_t through,
                          Error **error)
{
    g_autoptr(Walk) walk = walk_new(queue->store, queue->id, after);
    for (Entry entry; walk_next(walk, &entry) && entry.chunk.end <= through;) {
        Key key = entry_key(queue->id, entry.chunk.end);
        Key sequence = key_of_number(entry.sequence);
        rocksdb_writebatch_delete(batch, KEY_ARGS(key));
        rocksdb_writebatch_delete_cf(batch, queue->store->chunks, KEY_ARGS(sequence));
    }
    return walk_check(walk, error);
}

static bool measure_chain(Queue *queue, int64_t position, Chain *chain, Error **error)
{
    *chain = (Chain){.end = position, .stray_start = INT64_MAX};
    g_autoptr(Walk) walk = walk_new(queue->store, queue->id, position);
    for (Entry entry; walk_next(walk, &entry);) {
        if (entry.chunk.start > chain->end) {
            chain->stray_start = entry.chunk.start;
            queue->has_strays = true;
            break;
        }
        chain->end = entry.chunk.end;
        chain->postings += entry.chunk.postings;
        chain->bytes += (int64_t)entry.chunk.bytes.size;
    }
    return walk_check(walk, error);
}

/* Their entries may have outlived their bytes. */
static bool discard_unlogged(Queue *queue, Error **error)
{
    uint64_t start = UINT64_MAX;
    Key key = unlogged_key(queue->id);
    if (!store_get_number(queue->store, key, &start, error))
        return false;
    if (start == UINT64_MAX)
        return true;
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    rocksdb_writebatch_delete(batch, KEY_ARGS(key));
    return delete_chunks(queue, batch, (int64_t)start, INT64_MAX, error) &&
           store_write(queue->store, batch, error);
}

Queue *queue_open(Store *store, uint64_t id, int64_t position, Chain *chain, Error **error)
{
    uint64_t head = 0;
    if (!store_get_number(store, key_add(key_of('h'), id), &head, error))
        return NULL;
    g_autoptr(Queue) queue = g_new(Queue, 1);
    *queue = (Queue){.store = store, .id = id, .head = MIN((int64_t)head, position)};
    queue_drop(queue, position);
    bool opened = discard_unlogged(queue, error) && measure_chain(queue, position, chain, error);
    return opened ? g_steal_pointer(&queue) : NULL;
}

void queue_free(Queue *queue)
{
    if (queue == NULL)
        return;
    queue_secure(queue, NULL);
    queue_release(queue);
    g_free(queue);
}

static void put_bytes(Store *store, rocksdb_writebatch_t *batch, const Entry *entry)
{
    Key sequence = key_of_number(entry->sequence);
    Slice bytes = entry->chunk.bytes;
    rocksdb_writebatch_put_cf(batch, store->chunks, KEY_ARGS(sequence), (const char *)bytes.data, bytes.size);
}

static bool write_unlogged(Queue *queue, rocksdb_writebatch_t *batch, const Entry *entry, Error **error)
{
    Store *store = queue->store;
    if (!queue->has_unlogged)
        batch_put_number(batch, unlogged_key(queue->id), (uint64_t)entry->chunk.start);
    /* Until the bytes are in too, the mark must stay. */
    queue->has_unlogged = false;
    if (!store_write(store, batch, error))
        return false;
    rocksdb_writebatch_clear(batch);
    put_bytes(store, batch, entry);
    char *status = NULL;
    rocksdb_write(store->db, store->unlogged, batch, &status);
    return queue->has_unlogged = store_check(store, status, error);
}

bool queue_append(Queue *queue, const Chunk *chunk, bool unlogged, Error **error)
{
    Store *store = queue->store;
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    if (queue->has_strays && !delete_chunks(queue, batch, chunk->start, INT64_MAX, error))
        return false;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&store->sequence_lock);
    Entry entry = {.chunk = *chunk, .sequence = store->next_sequence++};
    put_entry(batch, queue->id, &entry);
    batch_put_number(batch, key_add(key_of('h'), queue->id), (uint64_t)queue->head);
    batch_put_number(batch, key_of('n'), store->next_sequence);
    if (!unlogged)
        put_bytes(store, batch, &entry);
    if (!(unlogged ? write_unlogged(queue, batch, &entry, error) : store_write(store, batch, error)))
        return false;
    queue->has_strays = false;
    return true;
}

bool queue_secure(Queue *queue, Error **error)
{
    if (!queue->has_unlogged)
        return true;
    Store *store = queue->store;
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    Key key = unlogged_key(queue->id);
    rocksdb_writebatch_delete(batch, KEY_ARGS(key));
    queue->has_unlogged = false;
    return store_flush(store, store->chunks, error) && store_write(store, batch, error) &&
           store_sync(store, error);
}

bool queue_read(Queue *queue, int64_t position, Chunk *chunk, Error **error)
{
    Store *store = queue->store;
    queue_release(queue);
    g_autoptr(Walk) walk = walk_new(store, queue->id, position);
    Entry entry;
    if (!walk_next(walk, &entry) || entry.chunk.start > position)
        return walk_check(walk, error) && store_damaged(store, "a chunk's entry is missing", error);

    char *status = NULL;
    Key sequence = key_of_number(entry.sequence);
    queue->read =
        rocksdb_get_pinned_cf(store->db, store->reading, store->chunks, KEY_ARGS(sequence), &status);
    if (!store_check(store, status, error))
        return false;
    if (queue->read == NULL)
        return store_damaged(store, "a chunk is missing", error);
    *chunk = entry.chunk;
    chunk->bytes.data = (const uint8_t *)rocksdb_pinnableslice_value(queue->read, &chunk->bytes.size);
    return true;
}

void queue_release(Queue *queue)
{
    g_clear_pointer(&queue->read, rocksdb_pinnableslice_destroy);
}

void queue_drop(Queue *queue, int64_t position)
{
    if (position <= queue->head)
        return;
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    batch_put_number(batch, key_add(key_of('h'), queue->id), (uint64_t)position);
    if (delete_chunks(queue, batch, queue->head, position, NULL) && store_write(queue->store, batch, NULL))
        queue->head = position;
}

/* The lowest sequence number in use by any queue, open or not; 0 if that cannot be told. */
static uint64_t lowest_sequence(Store *store)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&store->sequence_lock);
    uint64_t lowest = store->next_sequence;
    g_autoptr(rocksdb_iterator_t) heads = rocksdb_create_iterator(store->db, store->reading);
    for (rocksdb_iter_seek(heads, "h", 1); rocksdb_iter_valid(heads); rocksdb_iter_next(heads)) {
        size_t size;
        const char *key = rocksdb_iter_key(heads, &size);
        if (key[0] != 'h')
            return lowest;
        int64_t head = (int64_t)number_at(rocksdb_iter_value(heads, &size));
        g_autoptr(Walk) walk = walk_new(store, number_at(key + 1), head);
        Entry entry;
        if (walk_next(walk, &entry))
            lowest = MIN(lowest, entry.sequence);
        if (!walk_check(walk, NULL))
            break;
    }
    /* The version's key sorts after the heads, so only an error ends the loop. */
    return 0;
}

void store_reclaim(Store *store)
{
    uint64_t lowest = lowest_sequence(store);
    if (lowest == 0)
        return;
    Key first = key_of_number(0);
    Key last = key_of_number(lowest - 1);
    char *status = NULL;
    rocksdb_delete_file_in_range_cf(store->db, store->chunks, KEY_ARGS(first), KEY_ARGS(last), &status);
    store_check(store, status, NULL);
}
