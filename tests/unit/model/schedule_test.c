#include "model/schedule.h"
#include "unit.h"

/* `due` lists the next times, in UTC and to the minute, each with a space after it. */
static void assert_due(const char *text, const char *zone, const char *after, const char *due)
{
    g_autoptr(Error) error = NULL;
    g_autoptr(Schedule) schedule = schedule_parse(text, zone, &error);
    assert_no_error(error);
    g_autoptr(GDateTime) start = g_date_time_new_from_iso8601(after, NULL);
    int64_t at_us = g_date_time_to_unix(start) * SECOND_US;
    g_autoptr(GString) found = g_string_new(NULL);
    while (found->len < strlen(due)) {
        at_us = schedule_next(schedule, at_us);
        g_autofree char *stamp = instant_text(at_us);
        g_string_append_printf(found, "%.16s ", stamp);
    }
    assert_string_equal(found->str, due);
}

static void cron_has_lists_ranges_steps_and_names(G_GNUC_UNUSED void **state)
{
    const char *friday = "2025-01-03T10:00:00Z";
    assert_due("0 * * * *", "UTC", friday, "2025-01-03T11:00 2025-01-03T12:00 ");
    assert_due(" 5,20-40/20\t10 * * * ", "UTC", friday,
               "2025-01-03T10:05 2025-01-03T10:20 2025-01-03T10:40 2025-01-04T10:05 ");
    assert_due("0 0 * * 7", "UTC", friday, "2025-01-05T00:00 ");
    assert_due("0 0 * * SAT-sun", "UTC", friday, "2025-01-04T00:00 2025-01-05T00:00 2025-01-11T00:00 ");
    assert_due("0 * 29 feb *", "Europe/Berlin", friday, "2028-02-28T23:00 2028-02-29T00:00 ");
    assert_due("0 9 * * *", "Asia/Kathmandu", friday, "2025-01-04T03:15 ");
}

static void two_restricted_day_fields_are_alternatives(G_GNUC_UNUSED void **state)
{
    assert_due("0 0 8 * mon", "UTC", "2025-01-03T10:00:00Z", "2025-01-06T00:00 2025-01-08T00:00 ");
    assert_due("0 0 */2 * mon", "UTC", "2025-01-03T10:00:00Z", "2025-01-13T00:00 2025-01-27T00:00 ");
}

static void a_daily_time_is_due_once_when_clocks_change(G_GNUC_UNUSED void **state)
{
    assert_due("30 2 * * *", "Europe/Berlin", "2025-03-29T12:00:00Z", "2025-03-30T01:00 2025-03-31T00:30 ");
    assert_due("30 2 * * *", "Europe/Berlin", "2025-10-25T12:00:00Z", "2025-10-26T00:30 2025-10-27T01:30 ");
    assert_due("30 2 * * *", "Europe/Berlin", "2025-10-26T01:10:00Z", "2025-10-27T01:30 ");
    assert_due("0,30 2,3 * * *", "Europe/Berlin", "2025-03-29T12:00:00Z",
               "2025-03-30T01:00 2025-03-30T01:30 2025-03-31T00:00 ");
    assert_due("0 0 * * *", "America/Santiago", "2025-09-06T12:00:00Z", "2025-09-07T04:00 2025-09-08T03:00 ");
}

static void frequent_runs_keep_their_pace_when_clocks_change(G_GNUC_UNUSED void **state)
{
    assert_due("30 * * * *", "Europe/Berlin", "2025-10-26T00:00:00Z",
               "2025-10-26T00:30 2025-10-26T01:30 2025-10-26T02:30 ");
    assert_due("30 * * * *", "Europe/Berlin", "2025-03-30T00:00:00Z",
               "2025-03-30T00:30 2025-03-30T01:30 2025-03-30T02:30 ");
    assert_due("* * * * *", "Europe/Berlin", "2025-10-26T00:58:30Z",
               "2025-10-26T00:59 2025-10-26T01:00 2025-10-26T01:01 ");
    assert_due("every 1m", "Europe/Berlin", "2025-10-26T00:58:30Z",
               "2025-10-26T00:59 2025-10-26T01:00 2025-10-26T01:01 ");
}

static void manual_is_never_due(G_GNUC_UNUSED void **state)
{
    g_autoptr(Schedule) schedule = schedule_parse("manual", "UTC", NULL);
    assert_int_equal(schedule_next(schedule, 0), INSTANT_NEVER);
}

static void errors_name_the_cause(G_GNUC_UNUSED void **state)
{
    const char *cases[][3] = {
        {"", "UTC", "is not a schedule"},
        {"0 0 * * * *", "UTC", "is not a schedule"},
        {"60 * * * *", "UTC", "'60' is not valid as the minute"},
        {"*/0 * * * *", "UTC", "as the minute"},
        {"0 5-2 * * *", "UTC", "as the hour"},
        {"0 0 1, * *", "UTC", "as the day of the month"},
        {"0 0 30 2 *", "UTC", "would never be due"},
        {"every 0s", "UTC", "is zero"},
        {"every 30", "UTC", "is not a duration"},
        {"manual", "Europe/Berln", "unknown time zone"},
        {"manual", "UTC+2", "unknown time zone"},
        {"manual", "", "unknown time zone"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        assert_null(schedule_parse(cases[i][0], cases[i][1], &error));
        assert_contains(error->message, cases[i][2]);
        assert_non_null(error->hint);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cron_has_lists_ranges_steps_and_names),
        cmocka_unit_test(two_restricted_day_fields_are_alternatives),
        cmocka_unit_test(a_daily_time_is_due_once_when_clocks_change),
        cmocka_unit_test(frequent_runs_keep_their_pace_when_clocks_change),
        cmocka_unit_test(manual_is_never_due),
        cmocka_unit_test(errors_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
