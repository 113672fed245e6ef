#include "unit.h"

#include "base/arena.h"

enum {
    COPIES = 2000
};

static void copies_of_any_size_stay_apart_until_it_is_cleared(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    Arena arena = {0};
    for (int round = 0; round < 3; round++) {
        g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
        Slice copies[COPIES];
        for (int i = 0; i < COPIES; i++) {
            gsize size = (gsize)g_rand_int_range(chance, 0, i % 20 == 0 ? 50000 : 40);
            g_ptr_array_add(texts, g_strnfill(size, (char)('a' + i % 26)));
            copies[i] = arena_keep(&arena, slice_of_text(texts->pdata[i]));
        }
        for (int i = 0; i < COPIES; i++)
            assert_true(slice_equal(copies[i], slice_of_text(texts->pdata[i])));
        arena_clear(&arena);
    }
    assert_non_null(arena_keep(&arena, (Slice){0}).data);
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_any_size_stay_apart_until_it_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
