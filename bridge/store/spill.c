#include "store/spill.h"

#include <sys/statvfs.h>

#include "base/limits.h"
#include "store/database.h"
#include "store/temp_folder.h"

enum {
    MEMTABLES = 2,
    OPEN_FILES = 256,
    LOG_FATAL_ONLY = 4,
};

struct Spill {
    TempFolder *folder;
    rocksdb_t *db;
    rocksdb_readoptions_t *reading;
    rocksdb_writeoptions_t *writing;
    int64_t memtable_bytes;
    uint64_t pages;
};

static bool fail(const char *cause, Error **error)
{
    error_raise(error, ERROR_FAILED, "file_unwritable", "cannot sort in {path}: {reason}",
                fact_text("path", g_get_tmp_dir()), fact_text("reason", cause));
    return error_hint(error, "free some space there, or set TMPDIR to a folder on a larger disk");
}

static bool check(char *status, Error **error)
{
    if (status == NULL)
        return true;
    fail(status, error);
    rocksdb_free(status);
    return false;
}

/* RocksDB 7.8 aborts when a write fails for lack of space, so it must never get that far. */
static bool check_room(const Spill *spill, size_t bytes, Error **error)
{
    struct statvfs disk;
    uint64_t needed_bytes = bytes + (uint64_t)((MEMTABLES + 1) * spill->memtable_bytes + MIB);
    return (fstatvfs(spill->folder->lock, &disk) == 0 && disk.f_bavail * disk.f_frsize > needed_bytes) ||
           fail("the disk is full", error);
}

/* Pages are written once, in order, and read once: compaction and a cache would gain nothing. */
static rocksdb_options_t *spill_options(int64_t memtable_bytes)
{
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_create_if_missing(options, true);
    rocksdb_options_set_write_buffer_size(options, (size_t)memtable_bytes);
    rocksdb_options_set_max_write_buffer_number(options, MEMTABLES);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    rocksdb_options_set_disable_auto_compactions(options, true);
    rocksdb_options_set_max_open_files(options, OPEN_FILES);
    rocksdb_options_set_info_log_level(options, LOG_FATAL_ONLY);
    rocksdb_options_set_stats_dump_period_sec(options, 0);
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_no_block_cache(table, true);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
    return options;
}

Spill *spill_new(int64_t memory_bytes, Error **error)
{
    g_autoptr(Spill) spill = g_new(Spill, 1);
    *spill = (Spill){
        .folder = temp_folder_new(g_get_tmp_dir(), error),
        .reading = rocksdb_readoptions_create(),
        .writing = rocksdb_writeoptions_create(),
        .memtable_bytes = CLAMP(memory_bytes / MEMTABLES, MIB, 16 * MIB),
    };
    if (spill->folder == NULL || !check_room(spill, 0, error))
        return NULL;
    rocksdb_writeoptions_disable_WAL(spill->writing, true);
    g_autoptr(rocksdb_options_t) options = spill_options(spill->memtable_bytes);
    char *status = NULL;
    spill->db = rocksdb_open(options, spill->folder->path, &status);
    return check(status, error) ? g_steal_pointer(&spill) : NULL;
}

void spill_free(Spill *spill)
{
    if (spill == NULL)
        return;
    g_clear_pointer(&spill->db, rocksdb_close);
    rocksdb_readoptions_destroy(spill->reading);
    rocksdb_writeoptions_destroy(spill->writing);
    temp_folder_free(spill->folder);
    g_free(spill);
}

uint64_t spill_pages(const Spill *spill)
{
    return spill->pages;
}

bool spill_append(Spill *spill, Slice page, Error **error)
{
    if (!check_room(spill, page.size, error))
        return false;
    Key key = key_of_number(spill->pages++);
    char *status = NULL;
    rocksdb_put(spill->db, spill->writing, KEY_ARGS(key), (const char *)page.data, page.size, &status);
    return check(status, error);
}

bool spill_flush(Spill *spill, Error **error)
{
    rocksdb_flushoptions_t *waiting = rocksdb_flushoptions_create();
    char *status = NULL;
    rocksdb_flush(spill->db, waiting, &status);
    rocksdb_flushoptions_destroy(waiting);
    return check(status, error);
}

bool spill_read(Spill *spill, uint64_t number, Buffer *page, Error **error)
{
    Key key = key_of_number(number);
    char *status = NULL;
    g_autoptr(rocksdb_pinnableslice_t) found =
        rocksdb_get_pinned(spill->db, spill->reading, KEY_ARGS(key), &status);
    if (found == NULL)
        return check(status, error) && fail("a page is missing", error);
    size_t size = 0;
    const char *bytes = rocksdb_pinnableslice_value(found, &size);
    page->size = 0;
    buffer_append(page, slice_of(bytes, size));
    return true;
}
