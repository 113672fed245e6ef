#include "lane/staged.h"

#include "journal/record.h"
#include "unit.h"

static void a_rejection_has_its_cause_and_its_message_in_either_format(G_GNUC_UNUSED void **state)
{
    g_autoptr(Error) error = NULL;
    error_raise(&error, ERROR_FAILED, "given_twice", "{field}: is given twice", fact_text("field", "id"));
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    for (RecordFormat format = RECORD_FORMAT_1; format <= RECORD_FORMAT_NEWEST; format++) {
        g_auto(Buffer) chunk = {0};
        staged_put_rejection(&chunk, format, &(Message){.value = slice_of_text("{")}, headers, error);
        Cursor kind = cursor_of(buffer_slice(&chunk)), cursor = kind;
        assert_int_equal(cursor_long(&kind) == STAGED_REJECTED, format == RECORD_FORMAT_1);

        Staged staged = staged_get(&cursor);
        assert_true(!cursor.broken && cursor_left(&cursor) == 0 && staged.kind == STAGED_REJECTED);
        Cause cause = staged_get_cause(&staged);
        assert_true(cause_is(&cause, "given_twice") && slice_equal(cause.field, slice_of_text("id")));
        Slice reason, message, key, value;
        staged_get_rejection(staged.body, &reason, &message);
        staged_get_message(message, &key, &value);
        assert_true(slice_equal(reason, slice_of_text("id: is given twice")));
        assert_true(slice_equal(value, slice_of_text("{")));
    }
}

static void a_newer_kind_ends_the_reading_and_is_told_from_damage(G_GNUC_UNUSED void **state)
{
    const int64_t kinds[] = {7, -1};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_auto(Buffer) chunk = {0};
        binary_put_long(&chunk, kinds[i]);
        Cursor cursor = cursor_of(buffer_slice(&chunk));
        Staged staged = staged_get(&cursor);
        assert_true(cursor.broken);
        g_autoptr(Error) error = NULL;
        staged_check_kind(&staged, &error);
        assert_int_equal(error_is(error, CODE_RECORD_NEWER), kinds[i] > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rejection_has_its_cause_and_its_message_in_either_format),
        cmocka_unit_test(a_newer_kind_ends_the_reading_and_is_told_from_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
