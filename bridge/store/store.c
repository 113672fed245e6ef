#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/statvfs.h>

#include "base/limits.h"
#include "store/database.h"

enum {
    STORE_FORMAT = 1,
    /* The newest that Debian's RocksDB and the current one both read. */
    TABLE_FORMAT = 5,
    FILTER_BITS = 14,
    SORTED_RUNS = 16,
    WAITING_CHUNK_FILES = 1000,
    /* Keys between restarts share their prefix: more of them take less room, and longer to search. */
    RECORDS_PER_RESTART = 4,
    BLOCKS_PER_RESTART = 8,
};

bool store_damaged(const Store *store, const char *what, Error **error)
{
    error_raise(error, ERROR_INCONSISTENT, "store_damaged", "the store {store} cannot be read: {cause}",
                fact_text("store", store->path), fact_text("cause", what));
    return error_hint(error,
                      "it may hold the only copy of expired postings, so it is left as it is; move the "
                      "folder away and start again to stage anew from the posting topic");
}

bool store_check(Store *store, char *status, Error **error)
{
    if (status == NULL)
        return true;
    if (g_str_has_prefix(status, "IO error") && strstr(status, "No such file") == NULL) {
        store->failed = true;
        error_raise(error, ERROR_FAILED, "store_failed", "the store {path}: {reason}",
                    fact_text("path", store->path), fact_text("reason", status));
        error_hint(error, strstr(status, "/LOCK")
                              ? "another `deltaq serve` uses this store; each needs its own"
                              : "check the disk's free space and the folder's permissions");
    } else {
        store_damaged(store, status, error);
    }
    rocksdb_free(status);
    return false;
}

bool store_write(Store *store, rocksdb_writebatch_t *batch, Error **error)
{
    char *status = NULL;
    rocksdb_write(store->db, store->writing, batch, &status);
    return store_check(store, status, error);
}

/* It always waits: otherwise RocksDB refuses while it holds writes back, which would pass for damage. */
bool store_flush(Store *store, rocksdb_column_family_handle_t *family, Error **error)
{
    char *status = NULL;
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flush_cf(store->db, options, family, &status);
    rocksdb_flushoptions_destroy(options);
    return store_check(store, status, error);
}

static bool put(Store *store, Key key, Slice value, Error **error)
{
    char *status = NULL;
    rocksdb_put(store->db, store->writing, KEY_ARGS(key), (const char *)value.data, value.size, &status);
    return store_check(store, status, error);
}

bool store_get(Store *store, rocksdb_column_family_handle_t *family, Slice key, Buffer *value, Error **error)
{
    char *status = NULL;
    size_t size = 0;
    char *bytes =
        rocksdb_get_cf(store->db, store->reading, family, (const char *)key.data, key.size, &size, &status);
    value->size = 0;
    buffer_append(value, slice_of(bytes, bytes ? size : 0));
    rocksdb_free(bytes);
    return store_check(store, status, error);
}

bool store_get_number(Store *store, Key key, uint64_t *number, Error **error)
{
    g_auto(Buffer) value = {0};
    if (!store_get(store, store->index, slice_of(KEY_ARGS(key)), &value, error))
        return false;
    if (value.size == sizeof *number)
        *number = number_at((const char *)value.data);
    return value.size == 0 || value.size == sizeof *number ||
           store_damaged(store, "a number is cut short", error);
}

/* RocksDB takes a folder that has lost its CURRENT file for a new one, and deletes the data in it. */
static bool holds_data(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        if (g_str_has_suffix(name, ".sst") || g_str_has_suffix(name, ".log"))
            return true;
    }
    return false;
}

/* In one piece: RocksDB's own shards would be smaller than a file's filter. */
static rocksdb_cache_t *cache_new(int64_t bytes)
{
    rocksdb_lru_cache_options_t *options = rocksdb_lru_cache_options_create();
    rocksdb_lru_cache_options_set_capacity(options, (size_t)bytes);
    rocksdb_lru_cache_options_set_num_shard_bits(options, 0);
    rocksdb_cache_t *cache = rocksdb_cache_create_lru_opts(options);
    rocksdb_lru_cache_options_destroy(options);
    return cache;
}

/* Takes `table`. */
static rocksdb_options_t *family_options(int64_t memtable_bytes, int64_t cache_bytes,
                                         rocksdb_block_based_table_options_t *table)
{
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_write_buffer_size(options, (size_t)memtable_bytes);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    rocksdb_options_set_level0_file_num_compaction_trigger(options, 2);
    rocksdb_cache_t *cache = cache_new(cache_bytes);
    rocksdb_block_based_options_set_format_version(table, TABLE_FORMAT);
    rocksdb_block_based_options_set_block_cache(table, cache);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_cache_destroy(cache);
    rocksdb_block_based_options_destroy(table);
    return options;
}

/* Random reads and writes of far more than fits in memory. Each file's index and filter pass through the
 * cache, so memory does not grow with the images. Tiered compaction rewrites far less than levels would. */
static rocksdb_options_t *record_options(int64_t memtable_bytes, int64_t cache_bytes)
{
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_filter_policy(table, rocksdb_filterpolicy_create_bloom_full(FILTER_BITS));
    rocksdb_block_based_options_set_block_restart_interval(table, RECORDS_PER_RESTART);
    rocksdb_block_based_options_set_index_block_restart_interval(table, BLOCKS_PER_RESTART);
    rocksdb_block_based_options_set_cache_index_and_filter_blocks(table, true);
    rocksdb_options_t *options = family_options(memtable_bytes, cache_bytes, table);
    rocksdb_options_set_compaction_style(options, rocksdb_universal_compaction);
    rocksdb_options_set_level0_file_num_compaction_trigger(options, SORTED_RUNS);
    /* A run without a level of its own would be one file, with a filter and an index to match. */
    rocksdb_options_set_num_levels(options, SORTED_RUNS + 1);
    rocksdb_options_set_level0_slowdown_writes_trigger(options, 2 * SORTED_RUNS);
    rocksdb_options_set_level0_stop_writes_trigger(options, 3 * SORTED_RUNS);
    rocksdb_options_set_memtable_prefix_bloom_size_ratio(options, 0.02);
    rocksdb_options_set_memtable_whole_key_filtering(options, true);
    return options;
}

static bool open_database(Store *store, int64_t memory_bytes, Error **error)
{
    int64_t memtable_bytes = MIN(memory_bytes / 4, 64 * MIB);
    g_autoptr(rocksdb_options_t) index =
        family_options(memtable_bytes / 8, memory_bytes / 8, rocksdb_block_based_options_create());
    g_autoptr(rocksdb_options_t) chunks =
        family_options(memtable_bytes, 0, rocksdb_block_based_options_create());
    /* Their files do not overlap, so they may wait for a long compaction of records without holding lanes up.
     */
    rocksdb_options_set_level0_slowdown_writes_trigger(chunks, WAITING_CHUNK_FILES);
    rocksdb_options_set_level0_stop_writes_trigger(chunks, 2 * WAITING_CHUNK_FILES);
    g_autoptr(rocksdb_options_t) records = record_options(memory_bytes / 2, memory_bytes * 5 / 8);
    rocksdb_options_set_create_if_missing(index, !holds_data(store->path));
    rocksdb_options_set_create_missing_column_families(index, true);
    rocksdb_options_set_max_total_wal_size(index, (uint64_t)(4 * memtable_bytes));
    rocksdb_options_set_max_open_files(index, 256);
    rocksdb_options_set_keep_log_file_num(index, 3);
    rocksdb_options_set_info_log_level(index, 2);
    rocksdb_options_set_stats_dump_period_sec(index, 0);

    const char *names[] = {"default", "chunks", "records"};
    const rocksdb_options_t *options[] = {index, chunks, records};
    rocksdb_column_family_handle_t *families[G_N_ELEMENTS(names)] = {0};
    char *status = NULL;
    store->db = rocksdb_open_column_families(index, store->path, G_N_ELEMENTS(names), names, options,
                                             families, &status);
    store->index = families[0];
    store->chunks = families[1];
    store->records = families[2];
    return store_check(store, status, error);
}

static bool check_format(Store *store, Error **error)
{
    uint64_t format = 0;
    if (!store_get_number(store, key_of('v'), &format, error))
        return false;
    if (format > STORE_FORMAT) {
        error_raise(error, ERROR_REFUSED, "store_newer",
                    "the store {store} has format {format}, and this deltaq reads up to {known}",
                    fact_text("store", store->path), fact_number("format", (int64_t)format),
                    fact_number("known", STORE_FORMAT));
        return error_hint(error, "run the newer deltaq that wrote it");
    }
    Key value = key_of_number(STORE_FORMAT);
    return format == STORE_FORMAT || put(store, key_of('v'), slice_of(KEY_ARGS(value)), error);
}

Store *store_open(const char *path, int64_t memory_bytes, Error **error)
{
    if (g_mkdir_with_parents(path, 0700) != 0) {
        error_raise(error, ERROR_FAILED, "file_unwritable", "cannot make the store {path}: {reason}",
                    fact_text("path", path), fact_text("reason", g_strerror(errno)));
        error_hint(error, "set `store` to a folder that this user may write");
        return NULL;
    }
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup(path);
    store->reading = rocksdb_readoptions_create();
    store->uncached = rocksdb_readoptions_create();
    rocksdb_readoptions_set_fill_cache(store->uncached, false);
    store->writing = rocksdb_writeoptions_create();
    store->unlogged = rocksdb_writeoptions_create();
    rocksdb_writeoptions_disable_WAL(store->unlogged, true);
    rocksdb_writeoptions_set_memtable_insert_hint_per_batch(store->unlogged, true);
    g_mutex_init(&store->sequence_lock);
    bool opened = open_database(store, memory_bytes, error) && check_format(store, error) &&
                  store_get_number(store, key_of('n'), &store->next_sequence, error);
    return opened ? g_steal_pointer(&store) : NULL;
}

void store_close(Store *store)
{
    if (store == NULL)
        return;
    if (store->db != NULL) {
        store_sync(store, NULL);
        rocksdb_column_family_handle_destroy(store->index);
        rocksdb_column_family_handle_destroy(store->chunks);
        rocksdb_column_family_handle_destroy(store->records);
        rocksdb_close(store->db);
    }
    rocksdb_readoptions_destroy(store->reading);
    rocksdb_readoptions_destroy(store->uncached);
    rocksdb_writeoptions_destroy(store->writing);
    rocksdb_writeoptions_destroy(store->unlogged);
    g_mutex_clear(&store->sequence_lock);
    g_free(store->path);
    g_free(store);
}

bool store_has_failed(const Store *store)
{
    return store->failed;
}

bool store_has_room(const Store *store)
{
    return store_disk_has_room(store->path);
}

bool store_disk_has_room(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0)
        return false;
    uint64_t reserve_bytes = MIN((uint64_t)DISK_RESERVE_BYTES, disk.f_blocks * disk.f_frsize / 4);
    return disk.f_bavail * disk.f_frsize > reserve_bytes;
}

bool store_sync(Store *store, Error **error)
{
    char *status = NULL;
    rocksdb_flush_wal(store->db, true, &status);
    return store_check(store, status, error);
}

int64_t store_new_id(void)
{
    return (int64_t)((uint64_t)g_random_int() << 32 | g_random_int());
}

bool store_put_layout(Store *store, uint64_t id, Slice layout, Error **error)
{
    return put(store, key_add(key_of('l'), id), layout, error);
}

bool store_get_layout(Store *store, uint64_t id, Buffer *layout, Error **error)
{
    Key key = key_add(key_of('l'), id);
    return store_get(store, store->index, slice_of(KEY_ARGS(key)), layout, error) &&
           (layout->size > 0 || store_damaged(store, "a chunk's layout is missing", error));
}
