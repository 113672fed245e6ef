#include "fake/network.h"

#include "world/dice.h"
#include "world/scheduler.h"
#include "world/trace.h"

#define FREEZE_MAX_US (90 * SECOND_US)
#define CALL_TIMEOUT_US (10 * SECOND_US)

/* No caller tries again after a denial. */
bool network_alive(Error **error)
{
    return !process_current()->dead ||
           error_raise(error, ERROR_DENIED, "kafka_denied", "the process is dead");
}

static bool travel(Exposure exposure, const char *loss, Error **error)
{
    Process *process = process_current();
    if (!weather_spares(exposure))
        return network_alive(error);
    if (weather_strikes(weather.freeze, exposure)) {
        happened("a freeze at a call");
        process->frozen_until_us = clock_now() + dice_skewed(SECOND_US, FREEZE_MAX_US);
    }
    thread_sleep(dice_skewed(100, MAX(weather.latency_max_us, MILLISECOND_US)));
    bool away = clock_now() < weather.outage_until_us && !process->sheltered;
    if (process->dead || !(away || weather_strikes(weather.lost_call, exposure)))
        return network_alive(error);
    happened(loss);
    thread_sleep(away ? CALL_TIMEOUT_US : dice_skewed(MILLISECOND_US, CALL_TIMEOUT_US));
    return error_raise(error, ERROR_UNAVAILABLE, "kafka_away", "cannot reach Kafka");
}

bool network_send(Exposure exposure, Error **error)
{
    return travel(exposure, "a lost request", error);
}

bool network_answer(Exposure exposure, Error **error)
{
    return travel(exposure,
                  exposure == EXPOSURE_COMMITTING ? "a commit in doubt that took effect" : "a lost answer",
                  error);
}
