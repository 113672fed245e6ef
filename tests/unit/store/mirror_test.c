#include "store/mirror.h"

#include <pthread.h>

#include "base/limits.h"
#include "scratch.h"

static Store *open_store(void **state)
{
    Store *store = store_open(*state, 4 * MIB, NULL);
    assert_non_null(store);
    return store;
}

static Mirror *open_mirror(Store *store, uint64_t id, int64_t expected_offset)
{
    MirrorMark mark;
    Mirror *mirror = mirror_open(store, id, &mark, NULL);
    assert_non_null(mirror);
    assert_int_equal(mark.offset, expected_offset);
    return mirror;
}

static void commit(Mirror *mirror, const char *key, const char *value, int64_t offset)
{
    mirror_put(mirror, slice_of_text(key), value == NULL ? (Slice){0} : slice_of_text(value));
    assert_true(mirror_apply(mirror, (MirrorMark){.offset = offset}, NULL));
}

static void assert_has(Mirror *mirror, const char *key, const char *expected)
{
    g_auto(Buffer) value = {0};
    buffer_append(&value, slice_of_text("stale"));
    assert_true(mirror_get(mirror, slice_of_text(key), &value, NULL));
    assert_true(slice_equal(buffer_slice(&value), slice_of_text(expected)));
}

static void records_and_mark_outlive_the_process_and_stay_with_their_mirror(void **state)
{
    for (int64_t offset = 0; offset < 2; offset++) {
        g_autoptr(Store) store = open_store(state);
        Mirror *mirror = open_mirror(store, 1, offset), *other = open_mirror(store, 2, 0);
        assert_has(mirror, "a", offset == 0 ? "" : "one");
        commit(mirror, "a", "one", offset + 1);
        assert_has(other, "a", "");
        mirror_free(mirror);
        mirror_free(other);
    }
}

static void copy_files(const char *from, void **to)
{
    g_autoptr(GDir) entries = g_dir_open(from, 0, NULL);
    for (const char *name = g_dir_read_name(entries); name != NULL; name = g_dir_read_name(entries)) {
        g_autofree char *source = g_build_filename(from, name, NULL), *bytes = NULL;
        g_autofree char *target = g_build_filename(*to, name, NULL);
        gsize size;
        assert_true(g_file_get_contents(source, &bytes, &size, NULL));
        assert_true(g_file_set_contents(target, bytes, (gssize)size, NULL));
    }
}

/* The files of an open store are what a kill would leave. */
static void a_kill_leaves_records_and_mark_together_or_neither(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Mirror *mirror = open_mirror(store, 1, 0);
    commit(mirror, "a", "one", 1);
    assert_true(store_sync(store, NULL));
    void *remains;
    assert_int_equal(scratch_setup(&remains), 0);
    copy_files(*state, &remains);
    mirror_free(mirror);

    Store *recovered = open_store(&remains);
    MirrorMark mark;
    mirror = mirror_open(recovered, 1, &mark, NULL);
    assert_non_null(mirror);
    assert_has(mirror, "a", mark.offset == 1 ? "one" : "");
    mirror_free(mirror);
    store_close(recovered);
    assert_int_equal(scratch_teardown(&remains), 0);
}

static void what_was_read_ahead_gives_way_to_a_commit(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Mirror *mirror = open_mirror(store, 1, 0);
    const Slice keys[] = {slice_of_text("b"), slice_of_text("a")};
    commit(mirror, "a", "one", 1);
    mirror_read_ahead(mirror, keys, G_N_ELEMENTS(keys));
    commit(mirror, "b", "two", 2);
    assert_has(mirror, "b", "two");
    mirror_read_ahead(mirror, keys, G_N_ELEMENTS(keys));
    commit(mirror, "a", NULL, 3);
    assert_has(mirror, "a", "");
    mirror_free(mirror);
}

static void the_last_put_of_a_key_wins(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Mirror *mirror = open_mirror(store, 1, 0);
    for (int round = 0; round < 100; round++) {
        mirror_put(mirror, slice_of_text("kept"), (Slice){0});
        mirror_put(mirror, slice_of_text("gone"), slice_of_text("early"));
    }
    mirror_put(mirror, slice_of_text("gone"), (Slice){0});
    commit(mirror, "kept", "late", 1);
    assert_has(mirror, "kept", "late");
    assert_has(mirror, "gone", "");
    mirror_free(mirror);
}

/* Keys repeat, are absent, and begin each other; the values add up to more than is kept ahead. */
static void reading_ahead_changes_no_answer(void **state)
{
    enum {
        KEYS = 300,
        ASKED = 2 * KEYS
    };
    g_autoptr(Store) store = open_store(state);
    Mirror *mirror = open_mirror(store, 1, 0);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < KEYS; i++) {
        g_ptr_array_add(names, g_strdup_printf("%d", i));
        g_ptr_array_add(values, g_strnfill(i % 3 == 0 ? 0 : 40 * KIB + (gsize)i, 'v'));
        commit(mirror, names->pdata[i], i % 3 == 0 ? NULL : values->pdata[i], i + 1);
    }
    Slice asked[ASKED];
    for (size_t count = 0; count <= ASKED; count += 50) {
        for (size_t i = 0; i < count; i++)
            asked[i] = slice_of_text(names->pdata[g_rand_int_range(chance, 0, KEYS)]);
        mirror_read_ahead(mirror, asked, count);
        for (int i = 0; i < KEYS; i++)
            assert_has(mirror, names->pdata[i], values->pdata[i]);
    }
    mirror_free(mirror);
}

enum {
    LANES = 8,
    REFILLS = 100,
    RECORDS = 50
};

typedef struct {
    Store *store;
    pthread_barrier_t together;
    int next_id;
    int missing;
} Refill;

static void *wipe_and_refill(void *context)
{
    Refill *refill = context;
    g_auto(Buffer) value = {0};
    for (int round = 0; round < REFILLS; round++) {
        MirrorMark mark;
        Mirror *mirror =
            mirror_open(refill->store, (uint64_t)g_atomic_int_add(&refill->next_id, 1), &mark, NULL);
        bool sound = mirror_wipe(mirror, NULL);
        for (int key = 1; key <= RECORDS; key++)
            mirror_put(mirror, slice_of(&key, sizeof key), slice_of_text("image"));
        pthread_barrier_wait(&refill->together);
        sound = mirror_apply(mirror, (MirrorMark){.offset = 1}, NULL) && sound;
        for (int key = 1; key <= RECORDS; key++) {
            if (!sound || !mirror_get(mirror, slice_of(&key, sizeof key), &value, NULL) || value.size == 0)
                g_atomic_int_inc(&refill->missing);
        }
        mirror_free(mirror);
    }
    return NULL;
}

static void lanes_that_refill_their_mirrors_at_once_lose_no_record(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Refill refill = {.store = store};
    pthread_barrier_init(&refill.together, NULL, LANES);
    GThread *threads[LANES];
    for (int i = 0; i < LANES; i++)
        threads[i] = g_thread_new("lane", wipe_and_refill, &refill);
    for (int i = 0; i < LANES; i++)
        g_thread_join(threads[i]);
    pthread_barrier_destroy(&refill.together);
    assert_int_equal(refill.missing, 0);
}

static void a_wipe_takes_the_mark_too_and_spares_other_mirrors(void **state)
{
    g_autoptr(Store) store = open_store(state);
    Mirror *mirror = open_mirror(store, 1, 0), *other = open_mirror(store, 2, 0);
    commit(mirror, "a", "one", 5);
    commit(other, "a", "two", 6);
    assert_true(mirror_wipe(mirror, NULL));
    mirror_free(mirror);
    mirror = open_mirror(store, 1, 0);
    assert_has(mirror, "a", "");
    assert_has(other, "a", "two");
    mirror_free(mirror);
    mirror_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(records_and_mark_outlive_the_process_and_stay_with_their_mirror),
        scratch_test(a_kill_leaves_records_and_mark_together_or_neither),
        scratch_test(what_was_read_ahead_gives_way_to_a_commit),
        scratch_test(the_last_put_of_a_key_wins),
        scratch_test(reading_ahead_changes_no_answer),
        scratch_test(lanes_that_refill_their_mirrors_at_once_lose_no_record),
        scratch_test(a_wipe_takes_the_mark_too_and_spares_other_mirrors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
