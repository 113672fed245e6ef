#include "store/mirror.h"

#include "store/database.h"

struct Mirror {
    Store *store;
    uint64_t id;
    rocksdb_writebatch_t *batch;
    Buffer key;
};

#define BUFFER_ARGS(buffer) (const char *)(buffer).data, (buffer).size

static void set_key(Mirror *mirror, Slice key)
{
    Key prefix = key_add(key_of('m'), mirror->id);
    mirror->key.size = 0;
    buffer_append(&mirror->key, slice_of(KEY_ARGS(prefix)));
    buffer_append(&mirror->key, key);
}

Mirror *mirror_open(Store *store, uint64_t id, MirrorMark *mark, Error **error)
{
    uint64_t offset = 0, at_us = 0;
    if (!store_get_number(store, key_add(key_of('o'), id), &offset, error) ||
        !store_get_number(store, key_add(key_of('t'), id), &at_us, error))
        return NULL;
    *mark = (MirrorMark){(int64_t)offset, (int64_t)at_us};
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){.store = store, .id = id, .batch = rocksdb_writebatch_create()};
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
    return store_get(mirror->store, buffer_slice(&mirror->key), value, error);
}

bool mirror_each(Mirror *mirror, const char *prefix, Slice from, RecordVisitor visit, void *context,
                 Error **error)
{
    set_key(mirror, from.size > 0 ? from : slice_of_text(prefix));
    g_autofree char *start = g_memdup2(mirror->key.data, mirror->key.size);
    size_t own_size = key_add(key_of('m'), 0).size, start_size = own_size + strlen(prefix);
    g_autoptr(Error) failure = NULL;
    g_autoptr(rocksdb_iterator_t) each = rocksdb_create_iterator(mirror->store->db, mirror->store->reading);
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
        rocksdb_writebatch_delete(mirror->batch, BUFFER_ARGS(mirror->key));
    else
        rocksdb_writebatch_put(mirror->batch, BUFFER_ARGS(mirror->key), BUFFER_ARGS(value));
}

/* The journal's keys are text, so none starts with the last byte. */
void mirror_wipe(Mirror *mirror)
{
    Key first = key_add(key_of('m'), mirror->id);
    set_key(mirror, slice_of("\xff", 1));
    rocksdb_writebatch_delete_range(mirror->batch, KEY_ARGS(first), BUFFER_ARGS(mirror->key));
}

bool mirror_apply(Mirror *mirror, MirrorMark mark, Error **error)
{
    batch_put_number(mirror->batch, key_add(key_of('o'), mirror->id), (uint64_t)mark.offset);
    batch_put_number(mirror->batch, key_add(key_of('t'), mirror->id), (uint64_t)mark.at_us);
    bool applied = store_write(mirror->store, mirror->batch, error);
    rocksdb_writebatch_destroy(mirror->batch);
    mirror->batch = rocksdb_writebatch_create();
    return applied;
}
