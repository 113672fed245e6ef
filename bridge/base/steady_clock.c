#include "base/steady_clock.h"

#include "base/instant.h"

/* Less is the time between the readings of the two clocks. */
#define STEP_MIN_US SECOND_US

int64_t steady_clock_read(SteadyClock *clock, int64_t real_us, int64_t monotonic_us)
{
    if (monotonic_us - clock->stepped_at_us > clock->memory_us)
        clock->stepped_us = 0;
    int64_t step_us = (real_us - clock->last_real_us) - (monotonic_us - clock->last_monotonic_us);
    if (clock->last_real_us != 0 && ABS(step_us) >= STEP_MIN_US) {
        clock->stepped_us = MAX(clock->stepped_us + step_us, 0);
        clock->stepped_at_us = monotonic_us;
    }
    clock->last_real_us = real_us;
    clock->last_monotonic_us = monotonic_us;
    return real_us - clock->stepped_us;
}
