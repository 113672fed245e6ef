#include "unit.h"

#include "base/calendar.h"

static void assert_timestamp(int64_t units, int places, const char *expected)
{
    g_auto(Buffer) text = {0};
    calendar_put_timestamp(units, places, false, &text);
    int64_t back = 0;
    assert_int_equal(calendar_parse_timestamp(buffer_slice(&text), places, false, &back), CALENDAR_OK);
    assert_int_equal(back, units);
    buffer_append_byte(&text, 0);
    assert_string_equal((char *)text.data, expected);
}

static void timestamps_cover_the_whole_range(void **state G_GNUC_UNUSED)
{
    assert_timestamp(-6795364578871000, 6, "1754-08-30T22:43:41.129Z");
    assert_timestamp(-1, 6, "1969-12-31T23:59:59.999999Z");
    assert_timestamp(INT64_MIN, 9, "1677-09-21T00:12:43.145224192Z");
    assert_timestamp(INT64_MAX, 3, "+292278994-08-17T07:12:55.807Z");
    assert_timestamp(INT64_MIN, 3, "-292275055-05-16T16:47:04.192Z");
}

static void timestamps_agree_with_glib(void **state G_GNUC_UNUSED)
{
    for (int64_t second = -30000000000; second < 250000000000; second += 9876543) {
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(second);
        g_autofree char *expected = g_date_time_format_iso8601(time);
        assert_timestamp(second * 1000, 3, expected);
    }
}

static void impossible_times_are_malformed(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = {"1900-02-29T00:00Z",
                                        "2010-04-31T00:00Z",
                                        "2010-12-01T24:00Z",
                                        "2010-12-01",
                                        "2010-12-01T08:26:00.Z",
                                        "2010-12-01T08:26:00Zx",
                                        ""};
    int64_t units = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(calendar_parse_timestamp(slice_of_text(cases[i]), 3, false, &units),
                         CALENDAR_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timestamps_cover_the_whole_range),
        cmocka_unit_test(timestamps_agree_with_glib),
        cmocka_unit_test(impossible_times_are_malformed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
