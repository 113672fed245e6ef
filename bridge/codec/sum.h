/* Exact sums of a summable field. Reals too are added without error and rounded once, so that an image and
 * its reversal cancel whatever lies between them. */
#pragma once

#include "codec/field.h"

/* All zeroes is zero. */
typedef struct {
    Decimal integer; /* of ints, longs or decimals, modulo 2^128 */
    int64_t wraps;
    Buffer partials;  /* of finite reals: doubles of rising magnitude, whose bits do not overlap */
    double nonfinite; /* of the other reals */
    bool overflowed;
} Sum;

/* The schema of a field's sums: long, double, or a decimal of the most digits. It is never null. */
json_t *sum_type(const Field *field);

/* `value` is valid for the field. Null adds nothing. */
void sum_add(Sum *sum, const Field *field, Slice value);
bool sum_is_zero(const Sum *sum);
/* Appends it as a value of `total`, a field of its sum_type. Fails if it does not fit. */
bool sum_put(const Sum *sum, const Field *total, Buffer *out, Error **error);
/* Makes it zero, and keeps its memory. */
void sum_reset(Sum *sum);
void sum_release(Sum *sum);
