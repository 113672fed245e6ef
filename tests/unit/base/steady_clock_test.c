#include "base/instant.h"
#include "base/steady_clock.h"
#include "unit.h"

#define START_US (20000 * DAY_US)

static void a_step_forward_is_left_out_until_all_before_it_is_old(G_GNUC_UNUSED void **state)
{
    SteadyClock clock = {.memory_us = 7 * DAY_US};
    assert_int_equal(steady_clock_read(&clock, START_US, 0), START_US);
    assert_int_equal(steady_clock_read(&clock, START_US + 31 * DAY_US, DAY_US), START_US + DAY_US);
    assert_int_equal(steady_clock_read(&clock, START_US + 38 * DAY_US, 8 * DAY_US), START_US + 8 * DAY_US);
    assert_int_equal(steady_clock_read(&clock, START_US + 39 * DAY_US, 9 * DAY_US), START_US + 39 * DAY_US);
}

static void a_step_back_is_followed_at_once(G_GNUC_UNUSED void **state)
{
    SteadyClock clock = {.memory_us = 7 * DAY_US};
    steady_clock_read(&clock, START_US, 0);
    steady_clock_read(&clock, START_US + DAY_US, 0);
    assert_int_equal(steady_clock_read(&clock, START_US + HOUR_US, HOUR_US), START_US + HOUR_US);
    assert_int_equal(steady_clock_read(&clock, START_US, 2 * HOUR_US), START_US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_forward_is_left_out_until_all_before_it_is_old),
        cmocka_unit_test(a_step_back_is_followed_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
