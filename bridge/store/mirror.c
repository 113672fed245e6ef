#include "store/mirror.h"

#include "base/instant.h"
#include "store/database.h"

/* So that a crash of a quiet lane does not leave a mirror that is too old to catch up. */
#define FLUSH_INTERVAL_US HOUR_US

struct Mirror {
    Store *store;
    uint64_t id;
    rocksdb_writebatch_t *batch;
    Buffer key;
    int64_t flushed_at_us;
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
    *mirror = (Mirror){
        .store = store, .id = id, .batch = rocksdb_writebatch_create(), .flushed_at_us = mark->at_us};
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    if (mirror == NULL)
        return;
    rocksdb_writebatch_destroy(mirror->batch);
    buffer_release(&mirror->key);
    g_free(mirror);
}

bool mirror_get(Mirror *mirror, Slice key, Buffer *value, Error **error)
{
    set_key(mirror, key);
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

/* The journal's keys are text, so none starts with the last byte. */
void mirror_wipe(Mirror *mirror)
{
    Key first = key_of_number(mirror->id);
    set_key(mirror, slice_of("\xff", 1));
    rocksdb_writebatch_delete_range_cf(mirror->batch, mirror->store->records, KEY_ARGS(first),
                                       BUFFER_ARGS(mirror->key));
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
    Key value = key_add(key_of_number((uint64_t)mark.offset), (uint64_t)mark.at_us);
    mirror_put(mirror, (Slice){0}, slice_of(KEY_ARGS(value)));
    char *status = NULL;
    rocksdb_write(mirror->store->db, mirror->store->unlogged, mirror->batch, &status);
    rocksdb_writebatch_destroy(mirror->batch);
    mirror->batch = rocksdb_writebatch_create();
    return store_check(mirror->store, status, error) && flush_if_due(mirror, mark.at_us, error);
}
