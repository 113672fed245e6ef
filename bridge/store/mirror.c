#include "store/mirror.h"

#include "base/arena.h"
#include "base/instant.h"
#include "base/limits.h"
#include "store/database.h"
#include "store/pile.h"

/* So that a crash of a quiet lane does not leave a mirror that is too old to catch up. */
#define FLUSH_INTERVAL_US HOUR_US

#define AHEAD_BYTES_MAX (4 * MIB)
#define KEYS_AT_ONCE 32
/* Reading ahead seldom meets a block of records twice, and caching them costs time. But indexes and filters
 * enter the cache only with them, so one reading in so many fills it. */
#define READINGS_PER_FILL 16

struct Mirror {
    Store *store;
    uint64_t id;
    Pile puts;
    Buffer key;
    int64_t flushed_at_us;
    GHashTable *ahead; /* a set of Pair, with whole keys; good until the next apply */
    Arena ahead_memory;
    uint64_t readings;
};

#define BUFFER_ARGS(buffer) (const char *)(buffer).data, (buffer).size

static void set_key(Mirror *mirror, Slice key)
{
    Key prefix = key_of_number(mirror->id);
    mirror->key.size = 0;
    buffer_append(&mirror->key, slice_of(KEY_ARGS(prefix)));
    buffer_append(&mirror->key, key);
}

Mirror *mirror_open(Store *store, uint64_t id, MirrorMark *mark, Error **error)
{
    /* RocksDB counts each thread's steps unless it is told not to. */
    rocksdb_set_perf_level(rocksdb_disable);
    g_auto(Buffer) value = {0};
    Key key = key_of_number(id);
    if (!store_get(store, store->records, slice_of(KEY_ARGS(key)), &value, error))
        return NULL;
    const char *numbers = (const char *)value.data;
    *mark = value.size == 2 * sizeof(uint64_t)
                ? (MirrorMark){(int64_t)number_at(numbers), (int64_t)number_at(numbers + sizeof(uint64_t))}
                : (MirrorMark){0};
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){.store = store, .id = id, .flushed_at_us = mark->at_us, .ahead = slice_set_new(NULL)};
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    if (mirror == NULL)
        return;
    pile_release(&mirror->puts);
    buffer_release(&mirror->key);
    g_hash_table_unref(mirror->ahead);
    arena_release(&mirror->ahead_memory);
    g_free(mirror);
}

static void forget_ahead(Mirror *mirror)
{
    g_hash_table_remove_all(mirror->ahead);
    arena_clear(&mirror->ahead_memory);
}

/* Reads KEYS_AT_ONCE of the sorted keys at most, and gives the size of their values. */
static int64_t read_some(Mirror *mirror, const rocksdb_readoptions_t *options, const Pile *sorted,
                         size_t first)
{
    const char *keys[KEYS_AT_ONCE] = {0};
    size_t sizes[KEYS_AT_ONCE] = {0}, count = MIN(sorted->count - first, KEYS_AT_ONCE);
    rocksdb_pinnableslice_t *values[KEYS_AT_ONCE];
    char *statuses[KEYS_AT_ONCE] = {0};
    for (size_t i = 0; i < count; i++) {
        Slice key = pile_get(sorted, first + i).key;
        keys[i] = (const char *)key.data;
        sizes[i] = key.size;
    }
    Store *store = mirror->store;
    rocksdb_batched_multi_get_cf(store->db, options, store->records, count, keys, sizes, values, statuses,
                                 true);
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(rocksdb_pinnableslice_t) found = values[i];
        if (!store_check(store, statuses[i], NULL))
            continue;
        Slice value = {0};
        value.data = (const uint8_t *)rocksdb_pinnableslice_value(found, &value.size);
        Pair *pair = arena_take(&mirror->ahead_memory, sizeof *pair);
        pair->key = arena_keep(&mirror->ahead_memory, slice_of(keys[i], sizes[i]));
        pair->value = arena_keep(&mirror->ahead_memory, value);
        g_hash_table_add(mirror->ahead, pair);
        bytes += (int64_t)value.size;
    }
    return bytes;
}

void mirror_read_ahead(Mirror *mirror, const Slice *keys, size_t count)
{
    forget_ahead(mirror);
    Pile sorted = {0};
    for (size_t i = 0; i < count; i++) {
        set_key(mirror, keys[i]);
        pile_add(&sorted, buffer_slice(&mirror->key), (Slice){0});
    }
    pile_sort(&sorted);
    const Store *store = mirror->store;
    const rocksdb_readoptions_t *options =
        mirror->readings++ % READINGS_PER_FILL == 0 ? store->reading : store->uncached;
    int64_t bytes = 0;
    for (size_t first = 0; first < count && bytes < AHEAD_BYTES_MAX; first += KEYS_AT_ONCE)
        bytes += read_some(mirror, options, &sorted, first);
    pile_release(&sorted);
}

bool mirror_get(Mirror *mirror, Slice key, Buffer *value, Error **error)
{
    set_key(mirror, key);
    Slice whole = buffer_slice(&mirror->key);
    const Pair *ahead = g_hash_table_lookup(mirror->ahead, &whole);
    if (ahead == NULL)
        return store_get(mirror->store, mirror->store->records, whole, value, error);
    value->size = 0;
    buffer_append(value, ahead->value);
    return true;
}

bool mirror_each(Mirror *mirror, const char *prefix, Slice from, RecordVisitor visit, void *context,
                 Error **error)
{
    set_key(mirror, from.size > 0 ? from : slice_of_text(prefix));
    g_autofree char *start = g_memdup2(mirror->key.data, mirror->key.size);
    size_t own_size = sizeof mirror->id, start_size = own_size + strlen(prefix);
    g_autoptr(Error) failure = NULL;
    g_autoptr(rocksdb_iterator_t) each =
        rocksdb_create_iterator_cf(mirror->store->db, mirror->store->reading, mirror->store->records);
    for (rocksdb_iter_seek(each, start, mirror->key.size); rocksdb_iter_valid(each);
         rocksdb_iter_next(each)) {
        size_t key_size, value_size;
        const char *key = rocksdb_iter_key(each, &key_size);
        const char *value = rocksdb_iter_value(each, &value_size);
        if (key_size < start_size || memcmp(key, start, start_size) != 0 ||
            !visit(context, slice_of(key + own_size, key_size - own_size), slice_of(value, value_size),
                   &failure))
            break;
    }
    if (failure != NULL)
        return error_pass(error, &failure);
    char *status = NULL;
    rocksdb_iter_get_error(each, &status);
    return store_check(mirror->store, status, error);
}

void mirror_put(Mirror *mirror, Slice key, Slice value)
{
    set_key(mirror, key);
    pile_add(&mirror->puts, buffer_slice(&mirror->key), value);
}

/* RocksDB takes keys faster in their order. */
static rocksdb_writebatch_t *take_puts(Mirror *mirror)
{
    rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    pile_sort(&mirror->puts);
    for (size_t i = 0; i < mirror->puts.count; i++) {
        Pair put = pile_get(&mirror->puts, i);
        if (put.value.size == 0)
            rocksdb_writebatch_delete_cf(batch, mirror->store->records, BUFFER_ARGS(put.key));
        else
            rocksdb_writebatch_put_cf(batch, mirror->store->records, BUFFER_ARGS(put.key),
                                      BUFFER_ARGS(put.value));
    }
    pile_release(&mirror->puts);
    return batch;
}

/* The journal's keys are text, so none starts with the last byte. It is a write of its own, because RocksDB
 * has one insert hint for a batch's ranges and its records, and with concurrent writers then loses records.
 */
bool mirror_wipe(Mirror *mirror, Error **error)
{
    forget_ahead(mirror);
    Key first = key_of_number(mirror->id);
    set_key(mirror, slice_of("\xff", 1));
    char *status = NULL;
    rocksdb_delete_range_cf(mirror->store->db, mirror->store->unlogged, mirror->store->records,
                            KEY_ARGS(first), BUFFER_ARGS(mirror->key), &status);
    return store_check(mirror->store, status, error);
}

static bool flush_if_due(Mirror *mirror, int64_t now_us, Error **error)
{
    if (ABS(now_us - mirror->flushed_at_us) < FLUSH_INTERVAL_US)
        return true;
    mirror->flushed_at_us = now_us;
    return store_flush(mirror->store, mirror->store->records, error);
}

bool mirror_apply(Mirror *mirror, MirrorMark mark, Error **error)
{
    forget_ahead(mirror);
    Key value = key_add(key_of_number((uint64_t)mark.offset), (uint64_t)mark.at_us);
    mirror_put(mirror, (Slice){0}, slice_of(KEY_ARGS(value)));
    char *status = NULL;
    g_autoptr(rocksdb_writebatch_t) batch = take_puts(mirror);
    rocksdb_write(mirror->store->db, mirror->store->unlogged, batch, &status);
    return store_check(mirror->store, status, error) && flush_if_due(mirror, mark.at_us, error);
}
