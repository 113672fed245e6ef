/* Exact decimals of up to 38 digits, held as unscaled integers. */
#pragma once

#include "base/buffer.h"

__extension__ typedef __int128 Decimal;

typedef struct {
    int precision;
    int scale;
} DecimalType;

typedef enum {
    DECIMAL_OK,
    DECIMAL_MALFORMED,
    DECIMAL_TOO_FINE,  /* it has non-zero digits past the scale */
    DECIMAL_TOO_LARGE, /* it has more digits than the precision */
} DecimalResult;

/* Reads "-12.50" and "1.25e1". With `round`, digits past the scale are rounded half away from zero. */
DecimalResult decimal_parse(Slice text, DecimalType type, bool round, Decimal *value);
/* Whether decimal_parse would find a number in it, of whatever size. */
bool decimal_well_formed(Slice text);
/* With exactly `scale` decimal places. */
void decimal_put_text(Decimal value, int scale, Buffer *out);
/* The same for big-endian two's complement at any scale, perhaps with an exponent. False if there are no
 * bytes, or more than WRITTEN_DIGITS_MAX digits need. */
bool decimal_put_wide_text(Slice bytes, int scale, Buffer *out);
/* 10^digits, the least value that has more digits. */
Decimal decimal_bound(int digits);

/* An exact product, at whatever scale it needs. */
typedef struct {
    Decimal unscaled;
    int scale;
} Product;

#define PRODUCT_ONE ((Product){.unscaled = 1})

/* By a number as decimal_parse reads it. */
DecimalResult product_multiply(Product *product, Slice factor);

/* The fewest bytes that hold the value in two's complement. */
size_t decimal_size(Decimal value);
/* Big-endian two's complement in `size` bytes, at least decimal_size. */
void decimal_put_bytes(Decimal value, size_t size, Buffer *out);

/* The reverse. False if there are no bytes, or the value needs more than 128 bits. */
static inline bool decimal_from_bytes(Slice bytes, Decimal *value)
{
    if (bytes.size == 0)
        return false;
    Decimal sum = bytes.data[0] < 0x80 ? bytes.data[0] : bytes.data[0] - 256;
    for (size_t i = 1; i < bytes.size; i++) {
        if (G_UNLIKELY(i >= sizeof sum) && sum >> 119 != 0 && sum >> 119 != -1)
            return false;
        sum = sum * 256 + bytes.data[i];
    }
    *value = sum;
    return true;
}
