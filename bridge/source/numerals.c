#include "source/numerals.h"

#include "base/limits.h"
#include "codec/text.h"
#include "source/lines.h"

#define DECIMAL_HINT "say which is the decimal mark: --decimal point or --decimal comma"
#define MINUS_SIGN "\u2212"

enum {
    GROUP_DIGITS = 3,
    INDIAN_GROUP_DIGITS = 2,
};

typedef struct {
    bool negative;
    Slice body;     /* digits and separators */
    Slice exponent; /* from its E on */
    char last_mark; /* the last point or comma in the body */
    size_t last_at;
    size_t marks;
    bool repeated; /* the last mark occurs before, too */
} Numeral;

static Slice after(Slice text, size_t bytes)
{
    return slice_of(text.data + bytes, text.size - bytes);
}

static size_t prefix_bytes(Slice text, const char *prefix)
{
    return slice_has_prefix(text, prefix) ? strlen(prefix) : 0;
}

static Slice take_sign(Slice text, bool *negative)
{
    uint8_t first = text.data[0], last = text.data[text.size - 1];
    size_t leading = first == '-' || first == '+' ? 1 : prefix_bytes(text, MINUS_SIGN);
    if (leading > 0) {
        *negative = first != '+';
        return after(text, leading);
    }
    bool bracketed = first == '(' && last == ')';
    *negative = bracketed || last == '-';
    if (*negative || last == '+')
        text.size--;
    return after(text, bracketed);
}

static Numeral split(Slice text)
{
    Numeral numeral = {0};
    Slice body = line_trim(take_sign(text, &numeral.negative));
    size_t size = 0;
    for (; size < body.size && (body.data[size] | 0x20) != 'e'; size++) {
        char byte = (char)body.data[size];
        if (byte != '.' && byte != ',')
            continue;
        numeral.repeated = byte == numeral.last_mark;
        numeral.last_mark = byte;
        numeral.last_at = size;
        numeral.marks++;
    }
    numeral.body = slice_of(body.data, size);
    numeral.exponent = after(body, size);
    return numeral;
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* As 1,234 is, but not 0,234 or 1234,567. */
static bool is_ambiguous(const Numeral *numeral)
{
    return numeral->marks == 1 && numeral->last_at >= 1 && numeral->last_at <= GROUP_DIGITS &&
           numeral->body.data[0] != '0' && numeral->body.size - numeral->last_at == GROUP_DIGITS + 1 &&
           numeral->exponent.size == 0;
}

static size_t separator_bytes(Slice text, char decimal_mark)
{
    static const char *const separators[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
    size_t size = text.data[0] == (uint8_t)other_mark(decimal_mark);
    for (size_t i = 0; size == 0 && i < G_N_ELEMENTS(separators); i++)
        size = prefix_bytes(text, separators[i]);
    return size;
}

/* False unless it is digits, with separators only between whole groups. */
static bool put_whole_part(Slice whole, char decimal_mark, Buffer *out)
{
    size_t digits = 0;
    bool grouped = false;
    for (size_t i = 0; i < whole.size;) {
        if (g_ascii_isdigit(whole.data[i])) {
            buffer_append_byte(out, whole.data[i++]);
            digits++;
            continue;
        }
        size_t size = separator_bytes(after(whole, i), decimal_mark);
        size_t digits_min = grouped ? INDIAN_GROUP_DIGITS : 1;
        if (size == 0 || digits < digits_min || digits > GROUP_DIGITS || whole.data[0] == '0')
            return false;
        i += size;
        digits = 0;
        grouped = true;
    }
    return !grouped || digits == GROUP_DIGITS;
}

static bool put_plain(const Numeral *numeral, char decimal_mark, Buffer *out)
{
    bool fractional = numeral->last_mark == decimal_mark;
    size_t whole_bytes = fractional ? numeral->last_at : numeral->body.size;
    out->size = 0;
    if (numeral->negative)
        buffer_append_byte(out, '-');
    if (whole_bytes == 0)
        buffer_append_byte(out, '0');
    if (numeral->body.size == fractional ||
        !put_whole_part(slice_of(numeral->body.data, whole_bytes), decimal_mark, out))
        return false;
    if (whole_bytes + 1 < numeral->body.size) {
        buffer_append_byte(out, '.');
        buffer_append(out, after(numeral->body, whole_bytes + 1));
    }
    buffer_append(out, numeral->exponent);
    return true;
}

static bool refuse(Slice text, const char *cause, const char *hint, Error **error)
{
    g_autofree char *excerpt = text_excerpt(text);
    error_raise(error, ERROR_FAILED, "invalid_number", "\"{value}\" {problem}", fact_text("value", excerpt),
                fact_text("problem", cause));
    return error_hint(error, "%s", hint);
}

/* The usual mark is taken on credit: a later number may still confirm or contradict it. */
static bool presume(Numerals *numerals, char mark, Slice text, Error **error)
{
    const char *cause = "is ambiguous: its mark may separate decimals or thousands";
    if (mark != numerals->usual || numerals->shown == other_mark(mark))
        return refuse(text, cause, DECIMAL_HINT, error);
    if (numerals->shown == 0 && numerals->doubt == NULL) {
        refuse(text, cause, DECIMAL_HINT, &numerals->doubt);
        numerals->new_doubt = true;
    }
    return true;
}

static bool learn(Numerals *numerals, char mark, Slice text, Error **error)
{
    if (numerals->shown == other_mark(mark))
        return refuse(
            text, "does not have the decimal mark of the numbers before it",
            "give all numbers one decimal mark; --decimal point or --decimal comma finds the others", error);
    if (numerals->doubt != NULL && mark != numerals->usual)
        return refuse(text, "puts the decimal mark of the numbers before it in doubt", DECIMAL_HINT, error);
    numerals->shown = mark;
    return true;
}

/* A spreadsheet saves 123456789012 as 1.23457E+11: the last digit is then coarser than the field's. */
static bool may_have_lost_digits(const Numeral *numeral, const ValueType *type)
{
    Decimal exponent = 0;
    if (numeral->exponent.size == 0 || type->form == FORM_FLOAT || type->form == FORM_DOUBLE ||
        decimal_parse(after(numeral->exponent, 1), (DecimalType){.precision = DECIMAL_DIGITS_MAX}, false,
                      &exponent) != DECIMAL_OK)
        return false;
    size_t places = numeral->marks > 0 ? numeral->body.size - numeral->last_at - 1 : 0;
    return (Decimal)places - exponent < type->decimal.scale;
}

static char decimal_mark_of(const Numerals *numerals, const Numeral *numeral)
{
    if (numerals->given != 0)
        return numerals->given;
    if (numeral->marks == 0)
        return '.';
    if (numeral->repeated || (numeral->last_mark == numerals->grouping && is_ambiguous(numeral)))
        return other_mark(numeral->last_mark);
    return numeral->last_mark;
}

static bool weigh(Numerals *numerals, const Numeral *numeral, char mark, Slice text, Error **error)
{
    if (numerals->given != 0 || numeral->marks == 0)
        return true;
    if (is_ambiguous(numeral) && mark == numeral->last_mark)
        return presume(numerals, mark, text, error);
    if (numeral->marks > 1)
        numerals->grouping = other_mark(mark);
    return learn(numerals, mark, text, error);
}

bool numerals_read(Numerals *numerals, const ValueType *type, Slice *text, Buffer *scratch, Error **error)
{
    Numeral numeral = split(*text);
    char mark = decimal_mark_of(numerals, &numeral);
    if (!put_plain(&numeral, mark, scratch))
        return numerals->given == 0 || numeral.marks == 0 ||
               refuse(*text, "is not a number with the mark that --decimal names", DECIMAL_HINT, error);
    if (may_have_lost_digits(&numeral, type))
        return refuse(*text, "is in scientific notation, and may have lost digits",
                      "export the column with all its digits", error);
    if (!weigh(numerals, &numeral, mark, *text, error))
        return false;
    *text = buffer_slice(scratch);
    return true;
}

bool numerals_finish(Numerals *numerals, Error **error)
{
    return numerals->doubt == NULL || numerals->trusted || numerals->shown != 0 ||
           error_pass(error, &numerals->doubt);
}
