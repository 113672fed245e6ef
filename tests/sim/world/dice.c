#include "world/dice.h"

#include <glib.h>

static uint64_t state;

/* SplitMix64. */
static uint64_t next(void)
{
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

void dice_seed(uint64_t seed)
{
    state = seed;
    state = next();
    g_random_set_seed((guint32)next());
}

int64_t dice_between(int64_t low, int64_t high)
{
    g_assert(low <= high);
    return low + (int64_t)(next() % (uint64_t)(high - low + 1));
}

bool dice_chance(double probability)
{
    return probability > 0 && (double)(next() >> 11) < probability * 0x1p53;
}

int64_t dice_skewed(int64_t low, int64_t high)
{
    int64_t bound = low << dice_between(1, g_bit_storage((gulong)(high / low)));
    return dice_between(low, MIN(bound, high));
}
