#include "base/instant.h"
#include "unit.h"

static void assert_text(char *owned, const char *expected)
{
    assert_string_equal(owned, expected);
    g_free(owned);
}

static void instants_have_only_the_fraction_they_need(G_GNUC_UNUSED void **state)
{
    assert_text(instant_text(1291191960 * SECOND_US), "2010-12-01T08:26:00Z");
    assert_text(instant_text(-6795364578871000), "1754-08-30T22:43:41.129Z");
    assert_text(instant_text(-1), "1969-12-31T23:59:59.999999Z");
    assert_text(instant_text(INT64_MAX), "294247-01-10T04:00:54.775807Z");
}

static void durations_are_sums_of_units(G_GNUC_UNUSED void **state)
{
    int64_t duration_us = 0;
    assert_true(duration_parse("1d2h3m4s5ms", &duration_us, NULL));
    assert_int_equal(duration_us, 93784005000);
    const char *wrong[] = {
        "", "30", "s", "-1s", " 1s", "1.5h", "1 h", "1h30", "2w", "99999999999999999999d", "36500d1s"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(duration_parse(wrong[i], &duration_us, NULL));
}

static void rounding_carries_into_the_next_unit(G_GNUC_UNUSED void **state)
{
    assert_text(duration_text(-5), "0ms");
    assert_text(duration_text(850 * MILLISECOND_US), "850ms");
    assert_text(duration_text(SECOND_US - 1), "1s");
    assert_text(duration_text(12340 * MILLISECOND_US), "12.3s");
    assert_text(duration_text(MINUTE_US - 1), "1m");
    assert_text(duration_text(310 * SECOND_US), "5m10s");
    assert_text(duration_text(DAY_US - 1), "1d");
    assert_text(duration_text(76 * HOUR_US), "3d4h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instants_have_only_the_fraction_they_need),
        cmocka_unit_test(durations_are_sums_of_units),
        cmocka_unit_test(rounding_carries_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
