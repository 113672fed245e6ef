/* The options by which the `held` commands choose postings. */
#pragma once

#include "cli/command.h"
#include "journal/held.h"

/* clang-format off */
#define HELD_CHOICE_OPTIONS \
    {"document", OPTION_TEXT, "KEY", NULL, "those with this Kafka key"}, \
    {"reason", OPTION_TEXT, "TEXT", NULL, "those whose reason has this in it, or whose code it is"}, \
    {"since", OPTION_TEXT, "TIME|DURATION", NULL, "those that were held at this time or later, or within this duration"}, \
    {"offsets", OPTION_TEXT, "PARTITION:A[..B]", NULL, "those at these offsets of the posting topic"}, \
    {"all", OPTION_FLAG, NULL, NULL, "all of them"}
/* clang-format on */

/* If `required`, a call with none of the options is wrong. The caller clears the filter. */
bool held_choice(const Invocation *call, bool required, HeldFilter *filter, Error **error);
