#include "numbers.h"
#include "request/filter.h"

enum {
    ITEMS = 40,
};

/* Books the filtered rows both ways. */
typedef struct {
    RowSink sink;
    Images images;
    int64_t sums[ITEMS];
    int64_t offsets[ITEMS]; /* of the row that overwriting leaves, or 0 */
    bool paired;
    bool finished;
} Warehouse;

static bool book(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    Warehouse *warehouse = (Warehouse *)sink;
    Numbers row = numbers_of(values);
    if (warehouse->images == IMAGES_BOTH) {
        assert_int_equal(row.mode == MODE_AFTER, warehouse->paired);
        assert_int_equal(row.mode == MODE_NEW, warehouse->offsets[row.item] == 0);
    }
    warehouse->paired = row.mode == MODE_BEFORE;
    warehouse->sums[row.item] += row.quantity;
    if (row.mode != MODE_BEFORE)
        warehouse->offsets[row.item] = row.mode == MODE_NEW || row.mode == MODE_AFTER ? row.offset : 0;
    return true;
}

static bool note_finish(RowSink *sink, G_GNUC_UNUSED Error **error)
{
    ((Warehouse *)sink)->finished = true;
    return true;
}

/* `text` has blanks between conditions, and | between selections. */
static GPtrArray *selections_of(const Datasource *datasource, const char *text)
{
    GPtrArray *selections = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
    g_auto(GStrv) alternatives = g_strsplit(text, "|", -1);
    for (char **alternative = alternatives; *alternative != NULL; alternative++) {
        g_auto(GStrv) parts = g_strsplit(*alternative, " ", -1);
        g_autoptr(GPtrArray) conditions = g_ptr_array_new();
        for (char **part = parts; *part != NULL; part++)
            g_ptr_array_add(conditions, *part);
        g_ptr_array_add(selections, selection_parse(datasource, conditions, NULL));
    }
    return selections;
}

static void check_against_model(guint32 seed, Images images, const char *text, bool (*selected)(Numbers))
{
    g_autoptr(Datasource) datasource = numbers_datasource();
    datasource->images = images;
    g_autoptr(GPtrArray) selections = selections_of(datasource, text);
    Warehouse warehouse = {.sink = {.put = book, .finish = note_finish}, .images = images};
    g_autoptr(RowSink) filter = filter_new(datasource, selections, &warehouse.sink);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Numbers source[ITEMS] = {0};
    for (int offset = 1; offset <= 1000; offset++) {
        numbers_change(source, ITEMS, offset, images, random, filter);
        for (int item = 0; item < ITEMS; item++) {
            Numbers wanted = selected(source[item]) ? source[item] : (Numbers){0};
            assert_int_equal(warehouse.offsets[item], wanted.offset);
            assert_true(images == IMAGES_AFTER || warehouse.sums[item] == wanted.quantity);
        }
    }
    assert_true(row_sink_finish(filter, NULL) && warehouse.finished);
}

static bool by_plant_and_quantity(Numbers row)
{
    return row.plant == 1 || (row.plant >= 2 && row.quantity >= 2 && row.quantity <= 6);
}

static bool by_item(Numbers row)
{
    return row.item <= 9 || row.item == 30;
}

static void the_filtered_stream_gives_the_selected_state(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 1; seed <= 10; seed++) {
        check_against_model(seed, IMAGES_BOTH, "plant=1|plant=2.. quantity=2..6", by_plant_and_quantity);
        check_against_model(seed, seed % 2 ? IMAGES_BOTH : IMAGES_AFTER, "item=..9 item=30", by_item);
    }
}

static void a_before_row_needs_its_after_row(G_GNUC_UNUSED void **state)
{
    g_autoptr(Datasource) datasource = numbers_datasource();
    g_autoptr(GPtrArray) selections = selections_of(datasource, "plant=0");
    for (int at_end = 0; at_end <= 1; at_end++) {
        g_autoptr(RowSink) filter = filter_new(datasource, selections, NULL);
        g_autoptr(Error) error = NULL;
        assert_true(numbers_put(filter, (Numbers){.mode = MODE_BEFORE}, NULL));
        assert_false(at_end ? row_sink_finish(filter, &error)
                            : numbers_put(filter, (Numbers){.mode = MODE_NEW}, &error));
        assert_int_equal(error->kind, ERROR_INCONSISTENT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_filtered_stream_gives_the_selected_state),
        cmocka_unit_test(a_before_row_needs_its_after_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
