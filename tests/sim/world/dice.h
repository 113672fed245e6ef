/* All chance in a simulation. The same seed gives the same throws. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Also seeds the random numbers that the bridge takes from GLib. */
void dice_seed(uint64_t seed);
/* Both ends are included. */
int64_t dice_between(int64_t low, int64_t high);
bool dice_chance(double probability);
/* Mostly near `low`, and now and then up to `high`: each order of magnitude is as likely as another. */
int64_t dice_skewed(int64_t low, int64_t high);
