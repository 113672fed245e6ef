/* Dates and times as one file spells them: 20261231, 31.12.2026 23:59, 12/31/2026 11:59 PM or 235959. */
#pragma once

#include "codec/field.h"

typedef enum {
    DATE_ORDER_UNKNOWN,
    DATE_ORDER_DMY,
    DATE_ORDER_MDY,
} DateOrder;

typedef struct {
    DateOrder given; /* by the user */
    DateOrder shown; /* by a date that can be read in one way only */
} Dates;

/* Rewrites a date, time or timestamp as ISO 8601, in `scratch`; a date of zeros becomes empty. What has no
 * known shape is left alone, and whether the day exists is for the caller to find. */
bool dates_read(Dates *dates, Meaning meaning, Slice *text, Buffer *scratch, Error **error);
