/* The fake throws dice even in calm weather, so it must keep the contract under many seeds. */
#include <inttypes.h>

#include "fake/cluster.h"
#include "stage.h"
#include "world/dice.h"
#include "world/trace.h"
#include "world/weather.h"

#define SEEDS 30

static void ignore(G_GNUC_UNUSED const GPtrArray *entries, G_GNUC_UNUSED bool transactional)
{
}

static void play(void *failures)
{
    weather = (Weather){.latency_max_us = dice_skewed(MILLISECOND_US, 50 * MILLISECOND_US),
                        .marker_delay_max_us = dice_skewed(MILLISECOND_US, SECOND_US)};
    cluster_start(ignore);
    *(int *)failures = contract_run(&(Stage){"fake", "contract", 30 * MINUTE_US});
    cluster_stop();
}

int main(void)
{
    int failures = 0;
    for (uint64_t seed = 1; seed <= SEEDS && failures == 0; seed++) {
        printf("seed %" PRIu64 "\n", seed);
        trace_begin(seed, false);
        dice_seed(seed);
        scheduler_run(play, &failures);
        cluster_free();
    }
    return failures > 0;
}
