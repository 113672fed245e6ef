#include "journal/cause.h"

#include "base/limits.h"
#include "hex.h"
#include "journal/held.h"
#include "unit.h"

static void assert_name(Slice name, const char *expected)
{
    g_autofree char *text = name.size > 0 ? slice_dup(name) : g_strdup("-");
    assert_string_equal(text, expected);
}

static void assert_cause(const Cause *cause, char *const *expected)
{
    assert_name(cause->code, expected[0]);
    assert_name(cause->datasource, expected[1]);
    assert_name(cause->field, expected[2]);
}

static void holds_of_format_1_get_their_cause_and_keep_it_in_format_2(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("tests/unit/journal/holds_of_format_1.txt", &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    int holds = 0;
    for (char **line = lines; *line != NULL; line++) {
        if (**line == '#')
            continue;
        g_auto(GStrv) columns = g_strsplit(*line, " ", -1);
        g_auto(Buffer) stored = {0}, written = {0};
        put_hex(&stored, columns[3]);
        HeldPosting posting = {0}, again = {0};
        assert_true(record_decode(&held_type, buffer_slice(&stored), &posting, NULL));
        assert_cause(&posting.cause, columns);

        record_encode(&held_type, RECORD_FORMAT_1, &posting, &written);
        assert_true(slice_equal(buffer_slice(&written), buffer_slice(&stored)));
        record_encode(&held_type, RECORD_FORMAT_2, &posting, &written);
        assert_true(record_decode(&held_type, buffer_slice(&written), &again, NULL));
        assert_cause(&again.cause, columns);
        holds++;
    }
    assert_int_equal(holds, 52);
}

static void in_format_2_the_code_decides_whatever_the_reason_says(G_GNUC_UNUSED void **state)
{
    const char *left_out = "text: Debezium left the value out as unchanged, but the row has no stored image";
    const struct {
        const char *code, *wording;
        bool lacks;
    } cases[] = {{CODE_VALUE_LEFT_OUT, "reworded", true}, {"too_large", left_out, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) reason = NULL;
        error_raise(&reason, ERROR_REFUSED, cases[i].code, cases[i].wording);
        g_auto(Buffer) facts = {0}, stored = {0};
        HeldPosting posting = {.state = HOLD_UNDERIVED}, read = {0};
        held_set_reason(&posting, reason, &facts);
        record_encode(&held_type, RECORD_FORMAT_2, &posting, &stored);
        assert_true(record_decode(&held_type, buffer_slice(&stored), &read, NULL));
        assert_int_equal(held_lacks_value(&read), cases[i].lacks);
    }
}

static void a_fact_that_is_too_long_is_left_out_and_the_others_stay(G_GNUC_UNUSED void **state)
{
    g_autofree char *value = g_strnfill(REASON_BYTES_MAX, 'x');
    g_autoptr(Error) reason = NULL;
    error_raise(&reason, ERROR_FAILED, "too_large", "{value}", fact_text("value", value),
                fact_text("field", "text"), fact_number("limit", 3));
    g_auto(Buffer) others = {0};
    Cause cause = cause_of_error(reason, &others);
    json_auto_t *facts = cause_facts(&cause);
    json_auto_t *expected = json_pack("{ss si}", "field", "text", "limit", 3);
    assert_true(json_equal(facts, expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_of_format_1_get_their_cause_and_keep_it_in_format_2),
        cmocka_unit_test(in_format_2_the_code_decides_whatever_the_reason_says),
        cmocka_unit_test(a_fact_that_is_too_long_is_left_out_and_the_others_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
