/* From values to Avro types. What the samples did not show must fit too, so each type leaves room. */
#include "base/calendar.h"
#include "base/limits.h"
#include "draft/names.h"
#include "draft/sketch.h"

enum {
    SPARE_DIGITS = 4,
    WHOLE_DIGITS_MIN = 14,
    SPARE_PLACES = 2,
    PLACES_MIN = 4,
    DAYS_TO_1990 = 7305,
    DAYS_TO_2100 = 47482,
    FLOAT_PLACES = 10, /* so many come from binary floating point, and the next value may have more */
};

#define STRINGS (1U << TOKEN_STRING)
#define NUMBERS (1U << TOKEN_NUMBER)

typedef bool (*TextTest)(Slice text);

static bool all(const Column *column, TextTest test)
{
    for (guint i = 0; i < column->values->len; i++) {
        if (!test(token_text(column->values->pdata[i])))
            return false;
    }
    return true;
}

static bool is_long(Slice text)
{
    return g_ascii_string_to_signed((const char *)text.data, 10, -INT64_MAX, INT64_MAX, NULL, NULL);
}

/* A leading zero or plus would be lost in a number. */
static bool is_numeral(Slice text)
{
    const uint8_t *digits = text.data + (text.data[0] == '-');
    return g_ascii_isdigit(digits[0]) && !(digits[0] == '0' && g_ascii_isdigit(digits[1])) &&
           decimal_parse(text, (DecimalType){.precision = 1}, true, &(Decimal){0}) != DECIMAL_MALFORMED;
}

static bool has_point(Slice text)
{
    return memchr(text.data, '.', text.size) != NULL;
}

static bool is_date(Slice text)
{
    return calendar_parse_date(text, &(int64_t){0}) == CALENDAR_OK;
}

/* Without seconds it might be a duration or a ratio. */
static bool is_time(Slice text)
{
    return text.size >= strlen("08:26:00") && calendar_parse_time(text, 6, &(int64_t){0}) == CALENDAR_OK;
}

static bool is_timestamp(Slice text)
{
    return calendar_parse_timestamp(text, 6, false, &(int64_t){0}) == CALENDAR_OK;
}

static bool is_nano_timestamp(Slice text)
{
    return calendar_parse_timestamp(text, 9, false, &(int64_t){0}) == CALENDAR_OK;
}

static bool has_offset(Slice text)
{
    return calendar_parse_timestamp(text, 6, true, &(int64_t){0}) == CALENDAR_NOT_LOCAL;
}

static bool any_gives(const Column *column, DecimalType type, bool round, DecimalResult result)
{
    for (guint i = 0; i < column->values->len; i++) {
        if (decimal_parse(token_text(column->values->pdata[i]), type, round, &(Decimal){0}) == result)
            return true;
    }
    return false;
}

static void infer_decimal(Column *column)
{
    int digits = WHOLE_DIGITS_MIN, places = PLACES_MIN - SPARE_PLACES;
    while (digits <= DECIMAL_DIGITS_MAX &&
           any_gives(column, (DecimalType){.precision = digits - SPARE_DIGITS}, true, DECIMAL_TOO_LARGE))
        digits++;
    int room = DECIMAL_DIGITS_MAX - digits;
    column->type = room >= 0 ? TYPE_DECIMAL : TYPE_NONE;
    while (places < room &&
           any_gives(column, (DecimalType){DECIMAL_DIGITS_MAX, places}, false, DECIMAL_TOO_FINE))
        places++;
    int scale = MIN(places + SPARE_PLACES, room);
    column->decimal = (DecimalType){digits + scale, scale};
    column->rounded = places >= MIN(FLOAT_PLACES, room);
}

/* "01/02/2024" could be either of two days, so it is not for deltaq to say which. */
static bool is_like_date(Slice text)
{
    return g_regex_match_simple(
        "^(\\d{1,4}[-./]\\d\\d?[-./]\\d{2,4}|(\\d\\d?[- ])?[a-z]{3,9}[- ](\\d\\d?, )?\\d{4})\\b",
        (const char *)text.data, G_REGEX_CASELESS, 0);
}

static void infer_from_strings(Column *column)
{
    bool counted = name_is_figure(column->name);
    column->type = all(column, is_date)             ? TYPE_DATE
                   : all(column, is_time)           ? TYPE_TIME
                   : all(column, is_timestamp)      ? TYPE_TIMESTAMP
                   : all(column, is_nano_timestamp) ? TYPE_NANO_TIMESTAMP
                                                    : TYPE_STRING;
    if (column_is_timestamp(column) && !all(column, has_offset))
        column->doubt =
            "has times with no offset, which are read as UTC; local-timestamp-micros keeps them local";
    if (column->type != TYPE_STRING)
        return;
    if (all(column, is_numeral) && (counted || (all(column, has_point) && !name_is_code(column->name))))
        infer_decimal(column);
    if (column->type == TYPE_NONE)
        column->type = TYPE_STRING;
    if (column->type == TYPE_STRING && counted && name_has(column->name, "amount price quantity qty") &&
        !name_has(column->name, "currency uom"))
        column->doubt = "stays text, since not all its values are plain numbers";
    else if (column->type == TYPE_STRING && is_like_date(token_text(column->values->pdata[0])))
        column->doubt = "stays text, since not all its values are dates or timestamps in ISO 8601";
}

bool column_lies_within(const Column *column, int64_t low, int64_t high)
{
    for (guint i = 0; i < column->values->len; i++) {
        if (!g_ascii_string_to_signed(sampled_text(column->values->pdata[i]), 10, low, high, NULL, NULL))
            return false;
    }
    return column->kinds == NUMBERS;
}

bool column_counts_time(const Column *column, int64_t per_day)
{
    return column_lies_within(column, DAYS_TO_1990 * per_day, DAYS_TO_2100 * per_day);
}

static void infer_from_integers(Column *column)
{
    column->type = !name_is_instant(column->name)                          ? TYPE_LONG
                   : column_counts_time(column, calendar_units_per_day(3)) ? TYPE_MILLI_TIMESTAMP
                   : column_counts_time(column, calendar_units_per_day(6)) ? TYPE_TIMESTAMP
                   : column_counts_time(column, calendar_units_per_day(9)) ? TYPE_NANO_TIMESTAMP
                                                                           : TYPE_LONG;
    if (column->type != TYPE_LONG)
        column->doubt = "is taken for a time since 1970, by its name and size";
}

void column_infer_type(Column *column)
{
    if (column->kinds == 0) {
        column->type = TYPE_STRING;
        column->doubt = "was always null, so its type is a guess";
        if (name_is_figure(column->name))
            infer_decimal(column);
    } else if (column->kinds == 1U << TOKEN_BOOLEAN) {
        column->type = TYPE_BOOLEAN;
    } else if (column->kinds == STRINGS) {
        infer_from_strings(column);
    } else if (column->kinds == NUMBERS && !name_is_measure(column->name) && all(column, is_long)) {
        infer_from_integers(column);
    } else if ((column->kinds & ~STRINGS) == NUMBERS && all(column, is_numeral)) {
        infer_decimal(column);
    }
}
