#include "store/queue.h"

#include "base/limits.h"
#include "scratch.h"
#include "store/database.h"
#include "store/temp_folder.h"

static Store *open_store(void **state)
{
    g_autoptr(Error) error = NULL;
    Store *store = store_open(*state, 4 * MIB, &error);
    assert_no_error(error);
    return store;
}

static Queue *open_queue(Store *store, uint64_t id, int64_t position, Chain *chain)
{
    Queue *queue = queue_open(store, id, position, chain, NULL);
    assert_non_null(queue);
    return queue;
}

static void append(Queue *queue, int64_t start, int64_t end, const char *text)
{
    assert_true(queue_append(queue, &(Chunk){start, end, end - start, 7, slice_of_text(text)}, false, NULL));
}

static void append_unlogged(Queue *queue, int64_t start, int64_t end, const char *text)
{
    assert_true(queue_append(queue, &(Chunk){start, end, end - start, 7, slice_of_text(text)}, true, NULL));
}

static void assert_reads(Queue *queue, int64_t position, const char *text)
{
    Chunk chunk;
    assert_true(queue_read(queue, position, &chunk, NULL));
    assert_true(slice_equal(chunk.bytes, slice_of_text(text)));
    assert_int_equal(chunk.layout, 7);
}

static void fill(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Chain chain;
    g_autoptr(Queue) queue = open_queue(store, 1, 100, &chain);
    append(queue, 100, 110, "first");
    append(queue, 110, 130, "second");
    append(queue, 130, 131, "");
}

static void a_queue_outlives_its_process_and_drops_what_the_checkpoint_covers(void **state)
{
    fill(state);
    g_autoptr(Store) store = open_store(state);
    Chain chain;
    g_autoptr(Queue) queue = open_queue(store, 1, 115, &chain);
    assert_memory_equal(&chain, (&(Chain){131, 21, 6, INT64_MAX}), sizeof chain);
    assert_reads(queue, 115, "second");
    assert_reads(queue, 130, "");
    g_autoptr(Error) error = NULL;
    assert_false(queue_read(queue, 100, &(Chunk){0}, &error));
    assert_int_equal(error->kind, ERROR_INCONSISTENT);
}

static void a_stale_store_gives_an_empty_chain(void **state)
{
    fill(state);
    g_autoptr(Store) store = open_store(state);
    Chain chain;
    g_autoptr(Queue) queue = open_queue(store, 1, 500, &chain);
    assert_memory_equal(&chain, (&(Chain){500, 0, 0, INT64_MAX}), sizeof chain);
    append(queue, 500, 501, "later");
    assert_reads(queue, 500, "later");
}

static void chunks_beyond_a_break_stay_until_they_are_staged_again(void **state)
{
    fill(state);
    g_autoptr(Store) store = open_store(state);
    Chain chain;
    queue_free(open_queue(store, 1, 90, &chain));
    g_autoptr(Queue) queue = open_queue(store, 1, 90, &chain);
    assert_memory_equal(&chain, (&(Chain){90, 0, 0, 100}), sizeof chain);
    append(queue, 90, 120, "again");
    queue_free(open_queue(store, 1, 90, &chain));
    assert_memory_equal(&chain, (&(Chain){120, 30, 5, INT64_MAX}), sizeof chain);
}

/* What a process leaves that is killed now. */
static TempFolder *copy_of(const char *path)
{
    TempFolder *copy = temp_folder_new(g_get_tmp_dir(), NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *from = g_build_filename(path, name, NULL);
        g_autofree char *to = g_build_filename(copy->path, name, NULL);
        g_autofree char *bytes = NULL;
        gsize size;
        if (g_file_get_contents(from, &bytes, &size, NULL))
            assert_true(g_file_set_contents(to, bytes, (gssize)size, NULL));
    }
    return copy;
}

static void a_crash_takes_the_chunks_from_the_first_unlogged_one_that_was_not_secured(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Chain chain;
    g_autoptr(Queue) queue = open_queue(store, 1, 0, &chain);
    g_autoptr(Queue) other = open_queue(store, 2, 0, &chain);
    append_unlogged(queue, 0, 1, "secured");
    assert_true(queue_secure(queue, NULL));
    append(queue, 1, 2, "logged");
    append_unlogged(queue, 2, 3, "lost");
    append(queue, 3, 4, "lost too");
    append_unlogged(queue, 4, 5, "lost as well");
    append(other, 0, 1, "spared");
    assert_reads(queue, 2, "lost");

    g_autoptr(TempFolder) copy = copy_of(*state);
    g_autoptr(Store) crashed = open_store((void **)&copy->path);
    g_autoptr(Queue) left = open_queue(crashed, 1, 0, &chain);
    assert_memory_equal(&chain, (&(Chain){2, 2, 13, INT64_MAX}), sizeof chain);
    assert_reads(left, 0, "secured");
    assert_reads(left, 1, "logged");
    append(left, 2, 3, "staged again");
    g_autoptr(Queue) reopened = open_queue(crashed, 1, 0, &chain);
    assert_reads(reopened, 2, "staged again");
    g_autoptr(Queue) spared = open_queue(crashed, 2, 0, &chain);
    assert_reads(spared, 0, "spared");
}

static int64_t bytes_of_tables(const char *path)
{
    int64_t bytes = 0;
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        GStatBuf status;
        if (g_str_has_suffix(name, ".sst") && g_stat(file, &status) == 0)
            bytes += status.st_size;
    }
    return bytes;
}

static void reclaiming_frees_dropped_chunks_and_spares_every_other_queue(void **state)
{
    g_autoptr(Store) store = open_store(state);
    g_autofree char *large = g_strnfill(MIB, 'x');
    Chain chain;
    g_autoptr(Queue) busy = open_queue(store, 1, 0, &chain);
    for (int64_t offset = 0; offset < 24; offset++)
        append(busy, offset, offset + 1, large);
    g_autoptr(Queue) quiet = open_queue(store, 2, 0, &chain);
    append(quiet, 0, 1, "waiting");
    append(busy, 24, 25, large);
    rocksdb_compact_range_cf(store->db, store->chunks, NULL, 0, NULL, 0);
    assert_true(bytes_of_tables(*state) > 24 * MIB);

    queue_drop(busy, 25);
    store_reclaim(store);
    assert_reads(quiet, 0, "waiting");
    queue_drop(quiet, 1);
    store_reclaim(store);
    assert_true(bytes_of_tables(*state) < MIB);
}

/* Counted in keys passed over, which is what would make it slow. */
static void a_seek_after_100000_deleted_chunks_passes_none_of_them(void **state)
{
    enum {
        CHUNKS = 100000
    };
    g_autoptr(Store) store = store_open(*state, 256 * MIB, NULL);
    Chain chain;
    g_autoptr(Queue) queue = open_queue(store, 1, 0, &chain);
    for (int64_t offset = 0; offset <= CHUNKS; offset++)
        append(queue, offset, offset + 1, "x");
    queue_drop(queue, CHUNKS);

    rocksdb_set_perf_level(rocksdb_enable_count);
    rocksdb_perfcontext_t *counters = rocksdb_perfcontext_create();
    rocksdb_perfcontext_reset(counters);
    g_autoptr(Queue) reopened = open_queue(store, 1, CHUNKS, &chain);
    assert_reads(reopened, CHUNKS, "x");
    assert_int_equal(rocksdb_perfcontext_metric(counters, rocksdb_internal_delete_skipped_count), 0);

    queue_free(open_queue(store, 1, 0, &chain));
    assert_true(rocksdb_perfcontext_metric(counters, rocksdb_internal_delete_skipped_count) >= CHUNKS);
    rocksdb_perfcontext_destroy(counters);
}

static void a_store_of_a_newer_format_is_refused(void **state)
{
    Store *store = open_store(state);
    g_autoptr(rocksdb_writebatch_t) batch = rocksdb_writebatch_create();
    Key two = key_of_number(2);
    rocksdb_writebatch_put(batch, "v", 1, KEY_ARGS(two));
    assert_true(store_write(store, batch, NULL));
    store_close(store);
    g_autoptr(Error) error = NULL;
    assert_null(store_open(*state, 4 * MIB, &error));
    assert_int_equal(error->kind, ERROR_REFUSED);
    assert_contains(error->message, "has format 2, and this deltaq reads up to 1");
}

static void a_store_that_lost_its_current_file_is_not_started_afresh(void **state)
{
    fill(state);
    g_autofree char *current = g_build_filename(*state, "CURRENT", NULL);
    g_autofree char *aside = g_build_filename(*state, "aside", NULL);
    assert_int_equal(g_rename(current, aside), 0);
    g_autoptr(Error) error = NULL;
    assert_null(store_open(*state, 4 * MIB, &error));
    assert_contains(error->hint, "left as it is");

    assert_int_equal(g_rename(aside, current), 0);
    g_autoptr(Store) store = open_store(state);
    Chain chain;
    g_autoptr(Queue) queue = open_queue(store, 1, 100, &chain);
    assert_reads(queue, 100, "first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_queue_outlives_its_process_and_drops_what_the_checkpoint_covers),
        scratch_test(a_stale_store_gives_an_empty_chain),
        scratch_test(chunks_beyond_a_break_stay_until_they_are_staged_again),
        scratch_test(a_crash_takes_the_chunks_from_the_first_unlogged_one_that_was_not_secured),
        scratch_test(reclaiming_frees_dropped_chunks_and_spares_every_other_queue),
        scratch_test(a_seek_after_100000_deleted_chunks_passes_none_of_them),
        scratch_test(a_store_of_a_newer_format_is_refused),
        scratch_test(a_store_that_lost_its_current_file_is_not_started_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
