#include "codec/sum.h"

#include <math.h>

#include "base/limits.h"
#include "codec/value.h"

static bool is_real(const ValueType *type)
{
    return type->form == FORM_FLOAT || type->form == FORM_DOUBLE;
}

json_t *sum_type(const Field *field)
{
    if (field->type.meaning != MEANING_DECIMAL)
        return json_string(is_real(&field->type) ? "double" : "long");
    return json_pack("{s:s, s:s, s:i, s:i}", "type", "bytes", "logicalType", "decimal", "precision",
                     DECIMAL_DIGITS_MAX, "scale", field->type.decimal.scale);
}

/* Shewchuk's expansion: what each addition rounds away is kept as a partial of its own. */
static void add_finite(Sum *sum, double real)
{
    double *partials = (double *)sum->partials.data;
    size_t kept = 0;
    for (size_t i = 0; i < sum->partials.size / sizeof real; i++) {
        double total = real + partials[i];
        double taken = total - real;
        double lost = (real - (total - taken)) + (partials[i] - taken);
        if (lost != 0)
            partials[kept++] = lost;
        real = total;
    }
    sum->partials.size = kept * sizeof real;
    if (!isfinite(real))
        sum->overflowed = true;
    else if (real != 0)
        buffer_append(&sum->partials, slice_of(&real, sizeof real));
}

void sum_add(Sum *sum, const Field *field, Slice value)
{
    const ValueType *type = &field->type;
    Cursor cursor;
    if (!value_open(field, value, &cursor) || sum->overflowed)
        return;
    if (is_real(type)) {
        double real = value_take_real(type, &cursor);
        if (isfinite(real))
            add_finite(sum, real);
        else
            sum->nonfinite += real;
        return;
    }
    Decimal term =
        type->meaning == MEANING_DECIMAL ? value_take_decimal(type, &cursor) : cursor_long(&cursor);
    if (__builtin_add_overflow(sum->integer, term, &sum->integer))
        sum->wraps += term < 0 ? -1 : 1;
}

bool sum_is_zero(const Sum *sum)
{
    return sum->integer == 0 && sum->wraps == 0 && sum->partials.size == 0 && sum->nonfinite == 0 &&
           !sum->overflowed;
}

/* The double nearest to the partials' sum. */
static double rounded(const Sum *sum)
{
    const double *partials = (const double *)sum->partials.data;
    size_t left = sum->partials.size / sizeof *partials;
    double total = 0;
    double lost = 0;
    while (left > 0 && lost == 0) {
        double before = total;
        total += partials[--left];
        lost = partials[left] - (total - before);
    }
    /* What looked like a tie is none if the smaller partials lean the same way. */
    bool leans = left > 0 && (lost < 0) == (partials[left - 1] < 0);
    return leans && (total + 2 * lost) - total == 2 * lost ? total + 2 * lost : total;
}

static bool fits(const Sum *sum, const ValueType *type)
{
    if (is_real(type))
        return !sum->overflowed;
    if (type->meaning == MEANING_DECIMAL)
        return sum->wraps == 0 && sum->integer < type->bound && sum->integer > -type->bound;
    return sum->integer >= type->least && sum->integer <= type->most;
}

bool sum_put(const Sum *sum, const Field *total, Buffer *out, Error **error)
{
    const ValueType *type = &total->type;
    if (!fits(sum, type))
        return error_raise(error, ERROR_FAILED, "sum_too_large", "a sum of {field} is too large for a {type}",
                           fact_slice("field", total->name), fact_text("type", type->name));
    if (is_real(type))
        value_put_real(type, sum->nonfinite + rounded(sum), out);
    else if (type->meaning == MEANING_DECIMAL)
        value_put_decimal(type, sum->integer, out);
    else
        binary_put_long(out, (int64_t)sum->integer);
    return true;
}

void sum_reset(Sum *sum)
{
    *sum = (Sum){.partials = {.data = sum->partials.data, .capacity = sum->partials.capacity}};
}

void sum_release(Sum *sum)
{
    buffer_release(&sum->partials);
}
