#include "base/limits.h"
#include "numbers.h"
#include "setup/merge.h"

enum {
    ITEMS = 400, /* keys of one byte and of two, whose encodings do not sort as the numbers do */
    GENERATIONS = 6,
};

/* What a merge gave, in its order. */
typedef struct {
    RowSink sink;
    Numbers rows[ITEMS];
    bool finished;
} State;

static bool collect(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    assert_in_range(sink->rows, 1, ITEMS);
    ((State *)sink)->rows[sink->rows - 1] = numbers_of(values);
    return true;
}

static bool note_finish(RowSink *sink, G_GNUC_UNUSED Error **error)
{
    ((State *)sink)->finished = true;
    return true;
}

static void assert_is_source(const State *state, const Numbers *source)
{
    bool given[ITEMS] = {0};
    assert_true(state->finished);
    for (int64_t i = 0; i < state->sink.rows; i++) {
        Numbers row = state->rows[i], wanted = source[row.item];
        assert_false(given[row.item]);
        given[row.item] = true;
        assert_int_equal(row.mode, MODE_NEW);
        assert_int_equal(row.offset, wanted.offset);
        assert_true(row.quantity == wanted.quantity && row.plant == wanted.plant);
    }
    for (int item = 0; item < ITEMS; item++)
        assert_int_equal(given[item], source[item].offset > 0);
}

/* Each generation is the base of the next. Some have no changes, and some change each key many times. */
static void check_generations(guint32 seed, Images images, int64_t memory_bytes)
{
    static const int amounts[] = {0, 1, 30, ITEMS, 5 * ITEMS};
    g_autoptr(Datasource) datasource = numbers_datasource();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Numbers source[ITEMS] = {0};
    State base = {0};
    int64_t offset = 0;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        State next = {.sink = {.put = collect, .finish = note_finish}};
        g_autoptr(Merge) merge = merge_new(datasource, &next.sink, memory_bytes);
        for (int left = amounts[g_rand_int_range(random, 0, G_N_ELEMENTS(amounts))]; left > 0; left--)
            numbers_change(source, ITEMS, ++offset, images, random, merge_changes(merge));
        for (int64_t i = 0; i < base.sink.rows; i++)
            assert_true(numbers_put(merge_base(merge), base.rows[i], NULL));
        assert_true(row_sink_finish(merge_base(merge), NULL));
        assert_is_source(&next, source);
        base = next;
    }
}

static void the_fold_matches_a_model(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 1; seed <= 60; seed++)
        check_generations(seed, seed % 2 ? IMAGES_BOTH : IMAGES_AFTER, MIB);
}

static void the_fold_matches_a_model_when_it_spills(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 1; seed <= 6; seed++)
        check_generations(seed, seed % 2 ? IMAGES_BOTH : IMAGES_AFTER, 4 * KIB);
}

static bool put_rows(RowSink *sink, const Numbers *source)
{
    bool taken = true;
    for (int item = ITEMS - 1; taken && item >= 0; item--)
        taken = source[item].offset == 0 || numbers_put(sink, source[item], NULL);
    return taken;
}

static bool discard(G_GNUC_UNUSED RowSink *sink, G_GNUC_UNUSED const Slice *values,
                    G_GNUC_UNUSED Error **error)
{
    return true;
}

/* As in `setup finish`: overlapping exports, each of another moment, and then all changes since the begin. */
static void check_exports(guint32 seed, int64_t memory_bytes)
{
    enum {
        CHANGES = 1200,
        BEGIN = 600,
        EXPORT_EVERY = 200
    };
    g_autoptr(Datasource) datasource = numbers_datasource();
    State state = {.sink = {.put = collect, .finish = note_finish}};
    g_autoptr(Merge) merge = merge_new(datasource, &state.sink, memory_bytes);
    RowSink nowhere = {.put = discard};
    Numbers exported[ITEMS] = {0}, source[ITEMS] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (int offset = 1; offset < CHANGES; offset++) {
        numbers_change(exported, ITEMS, offset, IMAGES_BOTH, random, &nowhere);
        if (offset >= BEGIN && offset % EXPORT_EVERY == 0)
            assert_true(put_rows(merge_changes(merge), exported));
    }
    g_rand_set_seed(random, seed);
    for (int offset = 1; offset < CHANGES; offset++)
        numbers_change(source, ITEMS, offset, IMAGES_BOTH, random,
                       offset > BEGIN ? merge_changes(merge) : &nowhere);
    assert_true(row_sink_finish(merge_base(merge), NULL));
    assert_is_source(&state, source);
}

static void exports_of_different_moments_are_brought_up_to_date(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 1; seed <= 20; seed++)
        check_exports(seed, seed % 5 ? MIB : 4 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fold_matches_a_model),
        cmocka_unit_test(the_fold_matches_a_model_when_it_spills),
        cmocka_unit_test(exports_of_different_moments_are_brought_up_to_date),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
