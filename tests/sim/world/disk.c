#include "world/disk.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/limits.h"
#include "store/database.h"
#include "store/queue.h"
#include "store/temp_folder.h"
#include "world/dice.h"
#include "world/scheduler.h"
#include "world/trace.h"
#include "world/weather.h"

enum {
    DISKS_MAX = 4,
    /* Deleted keys stay in the memtable and slow the reads, so now and then a database starts afresh. */
    WRITES_PER_DATABASE = 1000,
};

struct Disk {
    TempFolder *folder;
    Store *store;
    GPtrArray *logged; /* the batches */
    GPtrArray *unlogged;
    GArray *unflushed; /* of guint: those places in `logged` have chunks that skipped the log */
    guint synced;
    int64_t writes;
    int64_t full_until_us;
};

static Disk disks[DISKS_MAX];
static bool appending;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(rocksdb_write) __real_rocksdb_write, __wrap_rocksdb_write;
__typeof__(rocksdb_put) __real_rocksdb_put, __wrap_rocksdb_put;
__typeof__(rocksdb_flush_wal) __real_rocksdb_flush_wal, __wrap_rocksdb_flush_wal;
__typeof__(rocksdb_delete_range_cf) __wrap_rocksdb_delete_range_cf;
__typeof__(rocksdb_flush_cf) __wrap_rocksdb_flush_cf;
__typeof__(queue_append) __real_queue_append, __wrap_queue_append;
__typeof__(statvfs) __wrap_statvfs;

static void apply(Disk *disk, rocksdb_writebatch_t *batch)
{
    char *status = NULL;
    __real_rocksdb_write(disk->store->db, disk->store->unlogged, batch, &status);
    if (status != NULL)
        g_error("RocksDB: %s", status);
    disk->writes++;
}

static void empty(Disk *disk)
{
    const Store *store = disk->store;
    rocksdb_column_family_handle_t *families[] = {store->index, store->chunks, store->records};
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autoptr(rocksdb_iterator_t) each =
            rocksdb_create_iterator_cf(store->db, store->reading, families[i]);
        for (rocksdb_iter_seek_to_first(each); rocksdb_iter_valid(each); rocksdb_iter_next(each)) {
            size_t size;
            const char *key = rocksdb_iter_key(each, &size);
            if (families[i] != store->index || key[0] != 'v')
                rocksdb_writebatch_delete_cf(batch, families[i], key, size);
        }
    }
    apply(disk, batch);
}

static void keep_only(Disk *disk, guint logged, guint unlogged)
{
    if (logged == disk->logged->len && unlogged == disk->unlogged->len && disk->unflushed->len == 0)
        return;
    for (guint i = 0; i < disk->unflushed->len; i++)
        rocksdb_writebatch_clear(disk->logged->pdata[g_array_index(disk->unflushed, guint, i)]);
    g_array_set_size(disk->unflushed, 0);
    g_ptr_array_set_size(disk->logged, (gint)logged);
    g_ptr_array_set_size(disk->unlogged, (gint)unlogged);
    disk->synced = logged;
    empty(disk);
    for (guint i = 0; i < logged; i++)
        apply(disk, disk->logged->pdata[i]);
    for (guint i = 0; i < unlogged; i++)
        apply(disk, disk->unlogged->pdata[i]);
    disk->store->next_sequence = 0;
    store_get_number(disk->store, key_of('n'), &disk->store->next_sequence, NULL);
}

static void disk_close(Disk *disk)
{
    Disk closing = *disk;
    *disk = (Disk){0};
    if (closing.store == NULL)
        return;
    store_close(closing.store);
    temp_folder_free(closing.folder);
    g_ptr_array_unref(closing.logged);
    g_ptr_array_unref(closing.unlogged);
    g_array_unref(closing.unflushed);
}

Disk *disk_take(int number)
{
    g_assert(number < DISKS_MAX);
    Disk *disk = &disks[number];
    if (disk->writes > WRITES_PER_DATABASE)
        disk_close(disk);
    if (disk->store == NULL) {
        g_autoptr(Error) error = NULL;
        disk->folder = temp_folder_new(g_get_tmp_dir(), &error);
        disk->store = disk->folder ? store_open(disk->folder->path, 32 * MIB, &error) : NULL;
        if (disk->store == NULL)
            g_error("%s", error->message);
        disk->logged = g_ptr_array_new_with_free_func((GDestroyNotify)rocksdb_writebatch_destroy);
        disk->unlogged = g_ptr_array_new_with_free_func((GDestroyNotify)rocksdb_writebatch_destroy);
        disk->unflushed = g_array_new(false, false, sizeof(guint));
    }
    keep_only(disk, 0, 0);
    disk->full_until_us = 0;
    return disk;
}

void disks_close(void)
{
    for (size_t i = 0; i < DISKS_MAX; i++)
        disk_close(&disks[i]);
}

Store *disk_store(const Disk *disk)
{
    return disk->store;
}

void disk_suffer(Disk *disk, DiskFate fate)
{
    if (fate == DISK_KEPT)
        return;
    guint written = disk->logged->len;
    guint safe = fate == DISK_KILLED ? written : fate == DISK_POWER_LOST ? disk->synced : 0;
    guint logged = fate == DISK_LOST ? 0 : (guint)dice_between(safe, written);
    keep_only(disk, logged, fate == DISK_LOST ? 0 : (guint)dice_between(0, disk->unlogged->len));
    if (logged < written)
        happened(fate == DISK_LOST ? "a lost disk" : fate == DISK_STALE ? "a stale disk" : "a loss of power");
}

void disk_fill_until(Disk *disk, int64_t until_us)
{
    disk->full_until_us = until_us;
}

/* NULL for a fold's scratch space, and while a store is being opened or closed. */
static Disk *disk_of(const rocksdb_t *db)
{
    for (size_t i = 0; i < DISKS_MAX; i++) {
        if (disks[i].store != NULL && disks[i].store->db == db)
            return &disks[i];
    }
    return NULL;
}

/* It never sleeps, since the caller may hold a lock. */
void __wrap_rocksdb_write(rocksdb_t *db, const rocksdb_writeoptions_t *options, rocksdb_writebatch_t *batch,
                          char **status)
{
    Disk *disk = disk_of(db);
    if (!weather_spares(EXPOSURE_WRITING) || weather_strikes(weather.failed_write, EXPOSURE_WRITING)) {
        happened("a write to the store that fails");
        *status = strdup("IO error: simulated");
        return;
    }
    apply(disk, batch);
    size_t size;
    const char *bytes = rocksdb_writebatch_data(batch, &size);
    bool unlogged = options == disk->store->unlogged;
    if (unlogged && appending)
        g_array_append_val(disk->unflushed, disk->logged->len);
    g_ptr_array_add(unlogged && !appending ? disk->unlogged : disk->logged,
                    rocksdb_writebatch_create_from(bytes, size));
}

/* No seed stages the megabytes that make a lane skip the log. It throws no dice, so that it shifts none. */
bool __wrap_queue_append(Queue *queue, const Chunk *chunk, G_GNUC_UNUSED bool unlogged, Error **error)
{
    appending = true;
    bool appended = __real_queue_append(queue, chunk, chunk->end % 3 == 0, error);
    appending = false;
    return appended;
}

void __wrap_rocksdb_put(rocksdb_t *db, const rocksdb_writeoptions_t *options, const char *key,
                        size_t key_size, const char *value, size_t value_size, char **status)
{
    if (disk_of(db) == NULL) {
        __real_rocksdb_put(db, options, key, key_size, value, value_size, status);
        return;
    }
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    rocksdb_writebatch_put(batch, key, key_size, value, value_size);
    __wrap_rocksdb_write(db, options, batch, status);
}

void __wrap_rocksdb_delete_range_cf(rocksdb_t *db, const rocksdb_writeoptions_t *options,
                                    rocksdb_column_family_handle_t *family, const char *first,
                                    size_t first_size, const char *end, size_t end_size, char **status)
{
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    rocksdb_writebatch_delete_range_cf(batch, family, first, first_size, end, end_size);
    __wrap_rocksdb_write(db, options, batch, status);
}

void __wrap_rocksdb_flush_wal(rocksdb_t *db, unsigned char sync, char **status)
{
    Disk *disk = disk_of(db);
    if (disk == NULL)
        __real_rocksdb_flush_wal(db, sync, status);
    else if (!process_current()->dead)
        disk->synced = disk->logged->len;
}

/* The bridge does not wait for a flush of the records, so that makes nothing sure. */
void __wrap_rocksdb_flush_cf(rocksdb_t *db, G_GNUC_UNUSED const rocksdb_flushoptions_t *options,
                             rocksdb_column_family_handle_t *family, G_GNUC_UNUSED char **status)
{
    Disk *disk = disk_of(db);
    if (disk != NULL && family == disk->store->chunks && !process_current()->dead)
        g_array_set_size(disk->unflushed, 0);
}

int __wrap_statvfs(const char *path, struct statvfs *space)
{
    *space = (struct statvfs){.f_frsize = MIB, .f_blocks = MIB, .f_bavail = MIB};
    for (size_t i = 0; i < DISKS_MAX; i++) {
        if (clock_now() < disks[i].full_until_us && g_str_equal(disks[i].store->path, path))
            space->f_bavail = 0;
    }
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* In place of the C library's. RocksDB reserves megabytes for each log, which takes a tenth of a seed's time.
 */
int fallocate(G_GNUC_UNUSED int fd, G_GNUC_UNUSED int mode, G_GNUC_UNUSED off_t offset,
              G_GNUC_UNUSED off_t len)
{
    return 0;
}
