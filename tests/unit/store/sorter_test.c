#include "store/sorter.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limits.h"
#include "store/temp_folder.h"
#include "unit.h"

static unsigned scratch_entries(void)
{
    g_autoptr(GDir) entries = g_dir_open(g_get_tmp_dir(), 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(entries) != NULL)
        count++;
    return count;
}

/* Keys that share long starts, are each other's starts, end in zeroes, and recur. */
static GBytes *random_key(GRand *random)
{
    static const uint8_t alphabet[] = {0, 1, 8, 0x7f, 0x80, 0xff};
    uint8_t key[32] = {0};
    int shared = g_rand_int_range(random, 0, 5) * 5;
    int size = shared + g_rand_int_range(random, 0, 6);
    for (int i = shared; i < size; i++)
        key[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet)];
    return g_bytes_new(key, (size_t)size);
}

static int compare_numbers(const void *a, const void *b, void *keys)
{
    guint left = *(const guint *)a;
    guint right = *(const guint *)b;
    int order = g_bytes_compare(((GPtrArray *)keys)->pdata[left], ((GPtrArray *)keys)->pdata[right]);
    return order != 0 ? order : (left > right) - (left < right);
}

static const Pair *next(Sorter *sorter)
{
    const Pair *pair = NULL;
    g_autoptr(Error) error = NULL;
    sorter_next(sorter, &pair, &error);
    assert_no_error(error);
    return pair;
}

static void check_against_model(guint count, int64_t memory_bytes, bool spills)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(count);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GArray) model = g_array_new(false, false, sizeof(guint));
    Sorter *sorter = sorter_new(memory_bytes);
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(keys, random_key(random));
        g_array_append_val(model, i);
        assert_true(sorter_add(sorter, slice_of_bytes(keys->pdata[i]), slice_of(&i, sizeof i), NULL));
    }
    g_array_sort_with_data(model, compare_numbers, keys);
    for (guint i = 0; i < count; i++) {
        guint number = g_array_index(model, guint, i);
        const Pair *pair = next(sorter);
        assert_true(slice_equal(pair->key, slice_of_bytes(keys->pdata[number])));
        assert_true(slice_equal(pair->value, slice_of(&number, sizeof number)));
    }
    assert_null(next(sorter));
    assert_null(next(sorter));
    assert_int_equal(scratch_entries(), spills);
    sorter_free(sorter);
    assert_int_equal(scratch_entries(), 0);
}

static void sorts_in_memory(G_GNUC_UNUSED void **state)
{
    const guint counts[] = {0, 1, 2, 32, 33, 1000, 30000};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        check_against_model(counts[i], 64 * MIB, false);
}

static void merges_what_it_spilled(G_GNUC_UNUSED void **state)
{
    check_against_model(50, 1, true);
    check_against_model(5000, 8 * KIB, true);
    check_against_model(80000, MIB, true);
}

static void takes_pairs_larger_than_its_memory(G_GNUC_UNUSED void **state)
{
    g_autofree char *large = g_strnfill(ROW_BYTES_MAX, 'x');
    g_autoptr(Sorter) sorter = sorter_new(64 * KIB);
    for (size_t i = 0; i < 4; i++)
        assert_true(sorter_add(sorter, slice_of(large, ROW_BYTES_MAX - i), slice_of(large, i), NULL));
    for (size_t i = 4; i-- > 0;) {
        const Pair *pair = next(sorter);
        assert_true(slice_equal(pair->key, slice_of(large, ROW_BYTES_MAX - i)));
        assert_int_equal(pair->value.size, i);
    }
}

static void removes_the_scratch_of_the_dead_only(G_GNUC_UNUSED void **state)
{
    g_autoptr(TempFolder) living = temp_folder_new(g_get_tmp_dir(), NULL);
    pid_t child = fork();
    if (child == 0) {
        TempFolder *folder = temp_folder_new(g_get_tmp_dir(), NULL);
        g_file_set_contents(g_build_filename(folder->path, "page", NULL), "rows", -1, NULL);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    assert_int_equal(scratch_entries(), 2);
    temp_folder_free(temp_folder_new(g_get_tmp_dir(), NULL));
    assert_int_equal(scratch_entries(), 1);
    assert_true(g_file_test(living->path, G_FILE_TEST_IS_DIR));
}

static void says_when_it_has_no_place_to_spill(G_GNUC_UNUSED void **state)
{
    g_autoptr(Sorter) sorter = sorter_new(1);
    g_autoptr(Error) error = NULL;
    assert_int_equal(rmdir(g_get_tmp_dir()), 0);
    assert_true(sorter_add(sorter, slice_of_text("a"), slice_of_text(""), &error));
    assert_false(sorter_add(sorter, slice_of_text("b"), slice_of_text(""), &error));
    assert_contains(error->message, "cannot make a temporary folder in");
}

int main(void)
{
    char scratch[] = "/tmp/deltaq-test-XXXXXX";
    if (mkdtemp(scratch) == NULL || setenv("TMPDIR", scratch, true) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_in_memory),
        cmocka_unit_test(merges_what_it_spilled),
        cmocka_unit_test(takes_pairs_larger_than_its_memory),
        cmocka_unit_test(removes_the_scratch_of_the_dead_only),
        cmocka_unit_test(says_when_it_has_no_place_to_spill), /* last: it removes the folder */
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
