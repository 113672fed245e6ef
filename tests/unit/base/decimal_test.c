#include "unit.h"

#include "base/decimal.h"

static void text_is_read_exactly(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        DecimalType type;
        bool round;
        const char *expected;
    } cases[] = {
        {"12345678901234567.89", {20, 2}, false, "12345678901234567.89"},
        {"-99999999999999999999999999999999999999",
         {38, 0},
         false,
         "-99999999999999999999999999999999999999"},
        {"1e-38", {38, 38}, false, "0.00000000000000000000000000000000000001"},
        {"1e38", {38, 0}, false, "large"},
        {"001.2500", {3, 2}, false, "1.25"},
        {"0e99999999999999999999", {3, 2}, false, "0.00"},
        {"1e99999999999999999999", {3, 2}, false, "large"},
        {"1.251", {3, 2}, false, "fine"},
        {"-1.255", {3, 2}, true, "-1.26"},
        {"1.2549", {3, 2}, true, "1.25"},
        {"5e-3", {3, 2}, true, "0.01"},
        {"-5e-4", {3, 2}, true, "0.00"},
        {"9.995", {3, 2}, true, "large"},
        {"1,5", {3, 2}, false, "malformed"},
        {"1e", {3, 2}, false, "malformed"},
        {"-.", {3, 2}, false, "malformed"},
    };
    static const char *const results[] = {"", "malformed", "fine", "large"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Decimal value = 0;
        g_auto(Buffer) out = {0};
        DecimalResult result =
            decimal_parse(slice_of_text(cases[i].text), cases[i].type, cases[i].round, &value);
        buffer_append_text(&out, results[result]);
        if (result == DECIMAL_OK)
            decimal_put_text(value, cases[i].type.scale, &out);
        buffer_append_byte(&out, 0);
        assert_string_equal((char *)out.data, cases[i].expected);
    }
}

static void bytes_are_twos_complement(void **state G_GNUC_UNUSED)
{
    Decimal value = 0;
    assert_true(decimal_from_bytes(slice_of_text("\xff"), &value) && value == -1);
    assert_true(decimal_from_bytes(slice_of_text("\x12\xd6\x87"), &value) && value == 1234567);
    assert_false(decimal_from_bytes(slice_of_text("seventeen letters"), &value));
    assert_int_equal(decimal_size(-128), 1);
    assert_int_equal(decimal_size(128), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_read_exactly),
        cmocka_unit_test(bytes_are_twos_complement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
