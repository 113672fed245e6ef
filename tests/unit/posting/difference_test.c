#include "posting/difference.h"

#include "any_property.h"
#include "codec/binary.h"
#include "config/config.h"
#include "scratch.h"

enum {
    ITEMS = 6
};

/* Its rows in order: an item, and a quantity whose encoding varies in size. */
typedef struct {
    int count;
    int items[ITEMS];
    int quantities[ITEMS];
} Document;

static int place_of(const Document *document, int item)
{
    for (int i = 0; i < document->count; i++) {
        if (document->items[i] == item)
            return i;
    }
    return -1;
}

/* Most of its rows are those of `model`, in their places. */
static Document document_like(const Document *model, GRand *chance)
{
    Document document = {0};
    for (int i = 0, tries = g_rand_int_range(chance, 0, ITEMS + 1); i < tries; i++) {
        bool stays = i < model->count && g_rand_int_range(chance, 0, 4) > 0;
        int item = stays ? model->items[i] : g_rand_int_range(chance, 0, 2 * ITEMS);
        if (place_of(&document, item) >= 0)
            continue;
        document.items[document.count] = item;
        document.quantities[document.count++] =
            stays && g_rand_boolean(chance) ? model->quantities[i] : g_rand_int_range(chance, 1, 4) * 30;
    }
    return document;
}

static void encode(const Document *document, Buffer *out)
{
    for (int i = 0; i < document->count; i++) {
        binary_put_long(out, document->items[i]);
        binary_put_long(out, document->quantities[i]);
    }
}

static void put_row(Buffer *out, int item, int quantity, RecordMode mode)
{
    binary_put_long(out, item);
    binary_put_long(out, quantity);
    binary_put_long(out, mode);
    binary_put_bytes(out, slice_of_text("D"));
    binary_put_long(out, 1);
    binary_put_long(out, 2);
    binary_put_long(out, 3);
}

static void put_expected(const Document *before, const Document *after, Buffer *out)
{
    for (int i = 0; i < before->count; i++) {
        if (place_of(after, before->items[i]) < 0)
            put_row(out, before->items[i], -before->quantities[i], MODE_REVERSE);
    }
    for (int i = 0; i < after->count; i++) {
        int earlier = place_of(before, after->items[i]);
        if (earlier < 0) {
            put_row(out, after->items[i], after->quantities[i], MODE_NEW);
        } else if (before->quantities[earlier] != after->quantities[i]) {
            put_row(out, after->items[i], -before->quantities[earlier], MODE_BEFORE);
            put_row(out, after->items[i], after->quantities[i], MODE_AFTER);
        }
    }
}

static void assert_difference(Differ *differ, Rows *rows, const Document *before, const Document *after)
{
    g_auto(Buffer) earlier = {0}, later = {0}, expected = {0}, found = {0};
    encode(before, &earlier);
    encode(after, &later);
    put_expected(before, after, &expected);
    Posting posting;
    rows_begin(rows);
    assert_true(differ_add(differ, 0, buffer_slice(&earlier), buffer_slice(&later),
                           (RowStamp){slice_of_text("D"), 1, 2, 3}, rows, NULL));
    assert_true(rows_finish(rows, &posting, NULL));
    for (size_t i = 0; i < posting.group_count; i++)
        buffer_append(&found, posting.groups[i].bytes);
    assert_true(slice_equal(buffer_slice(&found), buffer_slice(&expected)));
}

static void rows_are_paired_by_key_wherever_they_move(void **state)
{
    g_free(scratch_write(
        state, "item.avsc",
        "{\"type\":\"record\",\"name\":\"Item\",\"fields\":[{\"name\":\"item\",\"type\":\"int\"},"
        "{\"name\":\"quantity\",\"type\":\"int\"}]}"));
    g_autofree char *path =
        scratch_write(state, "deltaq.yaml",
                      "{name: n, kafka: {bootstrap.servers: b}, applications: {a: {topic: t, input: "
                      "documents, datasources: "
                      "{item: {schema: item.avsc, key: [item], key_figures: [quantity], rows: items}}}}}");
    g_autoptr(Error) error = NULL;
    g_autoptr(Config) config = config_load(path, any_property, &error);
    assert_no_error(error);
    const Application *application = NULL;
    config_datasource(config, "item", &application, NULL);
    Differ *differ = differ_new(application);
    Rows *rows = rows_new(application);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    Document before = {0};
    for (int round = 0; round < 5000; round++) {
        Document after = document_like(&before, chance);
        assert_difference(differ, rows, &before, &after);
        before = after;
    }
    rows_free(rows);
    differ_free(differ);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(rows_are_paired_by_key_wherever_they_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
