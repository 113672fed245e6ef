/* An application's held postings, counted by their reasons. */
#pragma once

#include <jansson.h>

#include "journal/bridge.h"

/* Gives {"application", "reasons", "codes", "stuck", "unlisted"}, where `codes` has the count of each code
 * and `stuck` counts those that wait for an operator. A journal also has all images, so unlike `held list`
 * this reads it from the end, and only until the held postings are found or `budget_bytes` are spent. */
json_t *held_tally_read(const Bridge *bridge, const Application *application, int64_t budget_bytes,
                        Error **error);
