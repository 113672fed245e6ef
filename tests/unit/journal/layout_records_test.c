#include "journal/layout_records.h"

#include "codec/fingerprint.h"
#include "unit.h"

#define LAYOUT "one two three"

static uint64_t layout_id(void)
{
    return fingerprint_of_bytes(slice_of_text(LAYOUT));
}

static void take_piece(LayoutRecords *records, size_t offset, const char *bytes)
{
    layout_records_take(records, slice_of_text(layout_piece_key(layout_id(), offset).text),
                        slice_of_text(bytes));
}

static bool is_found(LayoutRecords *records)
{
    return slice_equal(layout_records_find(records, layout_id()), slice_of_text(LAYOUT));
}

static void pieces_in_any_order_give_the_layout_once_all_have_come(G_GNUC_UNUSED void **state)
{
    g_autoptr(LayoutRecords) records = layout_records_new();
    take_piece(records, 8, "three");
    take_piece(records, 0, "one ");
    assert_null(layout_records_find(records, layout_id()).data);
    take_piece(records, 4, "two ");
    assert_true(is_found(records));
}

static void a_layout_in_one_record_is_found_with_or_without_pieces_beside_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(LayoutRecords) records = layout_records_new();
    layout_records_take(records, slice_of_text(held_key(LAYOUT_KEY, (int64_t)layout_id()).text),
                        slice_of_text(LAYOUT));
    assert_true(is_found(records));
    take_piece(records, 4, "two ");
    assert_true(is_found(records));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_in_any_order_give_the_layout_once_all_have_come),
        cmocka_unit_test(a_layout_in_one_record_is_found_with_or_without_pieces_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
