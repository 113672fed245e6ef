#include "store/mirror.h"

#include "base/instant.h"
#include "base/limits.h"
#include "store/database.h"
#include "store/sorter.h"

/* So that a crash of a quiet lane does not leave a mirror that is too old to catch up. */
#define FLUSH_INTERVAL_US HOUR_US

#define AHEAD_BYTES_MAX (4 * MIB)
#define KEYS_AT_ONCE 32

struct Mirror {
    Store *store;
    uint64_t id;
    rocksdb_writebatch_t *batch;
    Buffer key;
    int64_t flushed_at_us;
    GArray *ahead; /* of Pair, sorted, with whole keys; good until the next apply */
    GStringChunk *ahead_bytes;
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
    g_auto(Buffer) value = {0};
    Key key = key_of_number(id);
    if (!store_get(store, store->records, slice_of(KEY_ARGS(key)), &value, error))
        return NULL;
    const char *numbers = (const char *)value.data;
    *mark = value.size == 2 * sizeof(uint64_t)
                ? (MirrorMark){(int64_t)number_at(numbers), (int64_t)number_at(numbers + sizeof(uint64_t))}
                : (MirrorMark){0};
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){.store = store,
                       .id = id,
                       .batch = rocksdb_writebatch_create(),
                       .flushed_at_us = mark->at_us,
                       .ahead = g_array_new(false, false, sizeof(Pair)),
                       .ahead_bytes = g_string_chunk_new(64 * KIB)};
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    if (mirror == NULL)
        return;
    rocksdb_writebatch_destroy(mirror->batch);
    buffer_release(&mirror->key);
    g_array_unref(mirror->ahead);
    g_string_chunk_free(mirror->ahead_bytes);
    g_free(mirror);
}

static int by_key(const void *a, const void *b)
{
    return sorter_compare(((const Pair *)a)->key, ((const Pair *)b)->key);
}

static Slice keep_ahead(Mirror *mirror, const char *bytes, size_t size)
{
    return slice_of(g_string_chunk_insert_len(mirror->ahead_bytes, bytes, (gssize)size), size);
}

/* Adds the values' size to `bytes`. */
static bool read_pairs(Mirror *mirror, Pair *pairs, size_t count, int64_t *bytes)
{
    const char *keys[KEYS_AT_ONCE];
    size_t sizes[KEYS_AT_ONCE];
    rocksdb_pinnableslice_t *values[KEYS_AT_ONCE];
    char *statuses[KEYS_AT_ONCE] = {0};
    for (size_t i = 0; i < count; i++) {
        keys[i] = (const char *)pairs[i].key.data;
        sizes[i] = pairs[i].key.size;
    }
    const Store *store = mirror->store;
    rocksdb_batched_multi_get_cf(store->db, store->reading, store->records, count, keys, sizes, values,
                                 statuses, true);
    bool read = true;
    for (size_t i = 0; i < count; i++) {
        read = store_check(store, statuses[i], NULL) && read;
        if (values[i] == NULL)
            continue;
        size_t size = 0;
        const char *value = rocksdb_pinnableslice_value(values[i], &size);
        pairs[i].value = keep_ahead(mirror, value, size);
        *bytes += (int64_t)size;
        rocksdb_pinnableslice_destroy(values[i]);
    }
    return read;
}

void mirror_read_ahead(Mirror *mirror, const Slice *keys, size_t count)
{
    g_string_chunk_clear(mirror->ahead_bytes);
    g_array_set_size(mirror->ahead, (guint)count);
    Pair *pairs = (void *)mirror->ahead->data;
    for (size_t i = 0; i < count; i++) {
        set_key(mirror, keys[i]);
        pairs[i] = (Pair){.key = keep_ahead(mirror, BUFFER_ARGS(mirror->key))};
    }
    g_array_sort(mirror->ahead, by_key);
    size_t done = 0;
    for (int64_t bytes = 0; done < count && bytes < AHEAD_BYTES_MAX &&
                            read_pairs(mirror, pairs + done, MIN(count - done, KEYS_AT_ONCE), &bytes);)
        done = MIN(count, done + KEYS_AT_ONCE);
    g_array_set_size(mirror->ahead, (guint)done);
}

bool mirror_get(Mirror *mirror, Slice key, Buffer *value, Error **error)
{
    set_key(mirror, key);
    guint found = 0;
    if (g_array_binary_search(mirror->ahead, &(Pair){.key = buffer_slice(&mirror->key)}, by_key, &found)) {
        value->size = 0;
        buffer_append(value, g_array_index(mirror->ahead, Pair, found).value);
        return true;
    }
    return store_get(mirror->store, mirror->store->records, buffer_slice(&mirror->key), value, error);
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
    if (value.data == NULL)
        rocksdb_writebatch_delete_cf(mirror->batch, mirror->store->records, BUFFER_ARGS(mirror->key));
    else
        rocksdb_writebatch_put_cf(mirror->batch, mirror->store->records, BUFFER_ARGS(mirror->key),
                                  BUFFER_ARGS(value));
}

/* The journal's keys are text, so none starts with the last byte. It is a write of its own, because RocksDB
 * has one insert hint for a batch's ranges and its records, and with concurrent writers then loses records.
 */
bool mirror_wipe(Mirror *mirror, Error **error)
{
    g_array_set_size(mirror->ahead, 0);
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
    char *status = NULL;
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flushoptions_set_wait(options, false);
    rocksdb_flush_cf(mirror->store->db, options, mirror->store->records, &status);
    rocksdb_flushoptions_destroy(options);
    return store_check(mirror->store, status, error);
}

bool mirror_apply(Mirror *mirror, MirrorMark mark, Error **error)
{
    g_array_set_size(mirror->ahead, 0);
    Key value = key_add(key_of_number((uint64_t)mark.offset), (uint64_t)mark.at_us);
    mirror_put(mirror, (Slice){0}, slice_of(KEY_ARGS(value)));
    char *status = NULL;
    rocksdb_write(mirror->store->db, mirror->store->unlogged, mirror->batch, &status);
    rocksdb_writebatch_destroy(mirror->batch);
    mirror->batch = rocksdb_writebatch_create();
    return store_check(mirror->store, status, error) && flush_if_due(mirror, mark.at_us, error);
}
