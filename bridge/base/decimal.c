#include "base/decimal.h"

#include "base/limits.h"

enum {
    WORD_DIGITS = 18, /* so many always fit an int64_t */
    EXPONENT_MAX = 1000000000,
    GROUP_DIGITS = 16, /* so many leave room for another byte in a uint64_t */
    WIDE_BYTES_MAX = WRITTEN_DIGITS_MAX * 416 / 1000,
};

/* A number taken apart. Its digits, from `at` to `end`, may have the decimal point among them. */
typedef struct {
    bool negative;
    const uint8_t *at;
    const uint8_t *end;
    int64_t digits;
    int64_t exponent; /* of the last digit */
    uint64_t word;    /* the digits as an integer, if there are WORD_DIGITS at most */
} Numeral;

static const int64_t powers[WORD_DIGITS + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

Decimal decimal_bound(int digits)
{
    g_assert(digits >= 0 && digits <= DECIMAL_DIGITS_MAX);
    Decimal bound = 1;
    for (; digits > WORD_DIGITS; digits -= WORD_DIGITS)
        bound *= powers[WORD_DIGITS];
    return bound * powers[digits];
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static const uint8_t *read_sign(const uint8_t *at, const uint8_t *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at < end && (*at == '-' || *at == '+') ? at + 1 : at;
}

static bool read_exponent(const uint8_t *at, const uint8_t *end, int64_t *exponent)
{
    if (*at != 'e' && *at != 'E')
        return false;
    bool negative = false;
    const uint8_t *first = read_sign(at + 1, end, &negative);
    int64_t size = 0;
    for (at = first; at < end && is_digit(*at); at++)
        size = MIN(size * 10 + (*at - '0'), EXPONENT_MAX);
    *exponent += negative ? -size : size;
    return at > first && at == end;
}

static inline bool read_numeral(Slice text, Numeral *numeral)
{
    const uint8_t *end = text.data + text.size;
    const uint8_t *at = numeral->at = read_sign(text.data, end, &numeral->negative);
    const uint8_t *point = NULL;
    uint64_t word = 0;
    for (; at < end; at++) {
        if (is_digit(*at))
            word = word * 10 + (uint64_t)(*at - '0');
        else if (*at == '.' && point == NULL)
            point = at;
        else
            break;
    }
    numeral->end = at;
    numeral->word = word;
    numeral->digits = at - numeral->at - (point != NULL);
    numeral->exponent = point ? point + 1 - at : 0;
    return numeral->digits > 0 && (at == end || read_exponent(at, end, &numeral->exponent));
}

/* The general case: digit by digit, so that no length or exponent overflows. */
static DecimalResult scale_digits(const Numeral *numeral, DecimalType type, bool round, Decimal *value)
{
    int64_t kept = numeral->digits + numeral->exponent + type.scale;
    Decimal full = decimal_bound(type.precision - 1);
    Decimal sum = 0;
    bool up = false;
    for (const uint8_t *at = numeral->at; at < numeral->end; at++) {
        if (*at == '.')
            continue;
        if (kept > 0 && sum >= full)
            return DECIMAL_TOO_LARGE;
        if (kept > 0)
            sum = sum * 10 + (*at - '0');
        else if (*at != '0' && !round)
            return DECIMAL_TOO_FINE;
        up |= kept-- == 0 && *at >= '5';
    }
    for (; kept > 0 && sum != 0; kept--, sum *= 10)
        if (sum >= full)
            return DECIMAL_TOO_LARGE;
    *value = sum + up;
    return DECIMAL_OK;
}

bool decimal_well_formed(Slice text)
{
    return text.size > 0 && read_numeral(text, &(Numeral){0});
}

DecimalResult decimal_parse(Slice text, DecimalType type, bool round, Decimal *value)
{
    Numeral numeral;
    if (text.size == 0 || !read_numeral(text, &numeral))
        return DECIMAL_MALFORMED;
    int64_t zeroes = numeral.exponent + type.scale;
    Decimal size = 0;
    if (zeroes >= 0 && numeral.digits + zeroes <= MIN(type.precision, WORD_DIGITS)) {
        size = (Decimal)numeral.word * powers[zeroes];
    } else {
        DecimalResult result = scale_digits(&numeral, type, round, &size);
        if (result != DECIMAL_OK)
            return result;
        if (size >= decimal_bound(type.precision))
            return DECIMAL_TOO_LARGE;
    }
    *value = numeral.negative ? -size : size;
    return DECIMAL_OK;
}

void decimal_put_text(Decimal value, int scale, Buffer *out)
{
    uint8_t digits[DECIMAL_DIGITS_MAX + 2];
    uint8_t *end = digits + sizeof digits;
    uint8_t *at = end;
    __uint128_t rest = value < 0 ? -(__uint128_t)value : (__uint128_t)value;
    for (; rest > UINT64_MAX; rest /= 10)
        *--at = (uint8_t)('0' + rest % 10);
    for (uint64_t word = (uint64_t)rest; word > 0 || end - at <= scale; word /= 10)
        *--at = (uint8_t)('0' + word % 10);

    uint8_t *to = buffer_reserve(out, sizeof digits + 2);
    if (value < 0)
        *to++ = '-';
    for (; at < end; at++) {
        if (end - at == scale)
            *to++ = '.';
        *to++ = *at;
    }
    out->size = (size_t)(to - out->data);
}

bool decimal_put_wide_text(Slice bytes, int scale, Buffer *out)
{
    Decimal value = 0;
    if (scale >= 0 && scale <= DECIMAL_DIGITS_MAX && decimal_from_bytes(bytes, &value)) {
        decimal_put_text(value, scale, out);
        return true;
    }
    if (bytes.size == 0 || bytes.size > WIDE_BYTES_MAX)
        return false;
    /* The magnitude in groups of digits, the lowest first. A negative one is the inverse, plus one. */
    uint64_t groups[WIDE_BYTES_MAX * 3 / GROUP_DIGITS] = {0};
    size_t count = 1;
    bool negative = bytes.data[0] >= 0x80;
    for (size_t i = 0; i < bytes.size; i++) {
        uint64_t carry = negative ? 0xffU - bytes.data[i] + (i + 1 == bytes.size) : bytes.data[i];
        for (size_t k = 0; k < count || carry > 0; k++) {
            carry += groups[k] << 8;
            groups[k] = carry % (uint64_t)powers[GROUP_DIGITS];
            carry /= (uint64_t)powers[GROUP_DIGITS];
            count = MAX(count, k + 1);
        }
    }
    buffer_printf(out, "%s%" G_GUINT64_FORMAT, negative ? "-" : "", groups[--count]);
    while (count > 0)
        buffer_printf(out, "%0*" G_GUINT64_FORMAT, GROUP_DIGITS, groups[--count]);
    if (scale != 0)
        buffer_printf(out, "e%d", -scale);
    return true;
}

size_t decimal_size(Decimal value)
{
    size_t size = 1;
    for (Decimal rest = (value < 0 ? ~value : value) >> 7; rest != 0; rest >>= 8)
        size++;
    return size;
}

void decimal_put_bytes(Decimal value, size_t size, Buffer *out)
{
    uint8_t *first = buffer_reserve(out, size);
    for (size_t i = size; i > 0; i--, value >>= 8)
        first[i - 1] = (uint8_t)value;
    out->size += size;
}

DecimalResult product_multiply(Product *product, Slice factor)
{
    DecimalType type = {.precision = DECIMAL_DIGITS_MAX};
    Decimal value = 0;
    DecimalResult result;
    while ((result = decimal_parse(factor, type, false, &value)) == DECIMAL_TOO_FINE &&
           type.scale < DECIMAL_DIGITS_MAX)
        type.scale++;
    if (result != DECIMAL_OK)
        return result;
    Decimal bound = decimal_bound(DECIMAL_DIGITS_MAX);
    product->scale += type.scale;
    bool overflows = __builtin_mul_overflow(product->unscaled, value, &product->unscaled);
    return overflows || product->unscaled >= bound || product->unscaled <= -bound ||
                   product->scale > DECIMAL_DIGITS_MAX
               ? DECIMAL_TOO_LARGE
               : DECIMAL_OK;
}
