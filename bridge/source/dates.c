#include "source/dates.h"

#include "codec/binary.h"
#include "codec/text.h"
#include "source/lines.h"

enum {
    YEAR_DIGITS = 4,
    PACKED_DATE_DIGITS = 8,
    PACKED_TIME_DIGITS = 6,
    MONTHS = 12,
    NOON = 12,
};

typedef struct {
    int year, month, day;
    uint8_t separator; /* of a date whose year comes last, and whose month and day may have to swap; else 0 */
} Day;

static size_t digits_ahead(const Cursor *cursor)
{
    size_t count = 0;
    while (count < cursor_left(cursor) && g_ascii_isdigit(cursor->at[count]))
        count++;
    return count;
}

static int take_number(Cursor *cursor, size_t digits_min, size_t digits_max)
{
    int number = 0;
    size_t count = 0;
    for (; count < digits_max && cursor_left(cursor) > 0 && g_ascii_isdigit(*cursor->at); count++)
        number = number * 10 + (*cursor->at++ - '0');
    if (count < digits_min)
        cursor_break(cursor);
    return number;
}

/* Gives the next byte and moves past it, if it is one of these; else 0. */
static uint8_t take_any(Cursor *cursor, const char *bytes)
{
    for (; *bytes != '\0' && cursor_left(cursor) > 0; bytes++) {
        if (*cursor->at == (uint8_t)*bytes)
            return *cursor->at++;
    }
    return 0;
}

static Day take_day(Cursor *cursor)
{
    size_t digits = digits_ahead(cursor);
    bool packed = digits == PACKED_DATE_DIGITS || digits == PACKED_DATE_DIGITS + PACKED_TIME_DIGITS;
    bool year_first = packed || digits == YEAR_DIGITS;
    int first = take_number(cursor, 1, year_first ? YEAR_DIGITS : 2);
    uint8_t separator = take_any(cursor, "-./");
    int second = take_number(cursor, 1, 2);
    if (take_any(cursor, "-./") != separator || (separator == 0) != packed)
        cursor_break(cursor);
    if (year_first)
        return (Day){.year = first, .month = second, .day = take_number(cursor, 1, 2)};
    return (Day){take_number(cursor, YEAR_DIGITS, YEAR_DIGITS), second, first, separator};
}

static void put_pair(int number, char before, Buffer *out)
{
    if (before != '\0')
        buffer_append_byte(out, (uint8_t)before);
    buffer_append_byte(out, (uint8_t)('0' + number / 10));
    buffer_append_byte(out, (uint8_t)('0' + number % 10));
}

/* Takes AM or PM off the end, and gives the hour of the day. */
static int take_half_day(Cursor *cursor, int hour)
{
    if (cursor_left(cursor) < 2 || g_ascii_toupper((char)cursor->end[-1]) != 'M' || hour > NOON)
        return hour;
    char half = g_ascii_toupper((char)cursor->end[-2]);
    if (half != 'A' && half != 'P')
        return hour;
    cursor->end -= 2;
    return hour % NOON + (half == 'P' ? NOON : 0);
}

/* The fraction and the offset are copied as they are. Says whether the time is a bare midnight. */
static bool put_clock(Cursor *cursor, Buffer *out)
{
    bool packed = digits_ahead(cursor) == PACKED_TIME_DIGITS;
    int hour = take_half_day(cursor, take_number(cursor, 1, 2));
    if (!packed && !take_any(cursor, ":"))
        cursor_break(cursor);
    int minute = take_number(cursor, 2, 2);
    bool to_the_second = packed || take_any(cursor, ":");
    int second = to_the_second ? take_number(cursor, 2, 2) : 0;
    put_pair(hour, '\0', out);
    put_pair(minute, ':', out);
    put_pair(second, ':', out);
    if (to_the_second && take_any(cursor, ".,"))
        buffer_append_byte(out, '.');
    Slice rest = line_trim(slice_of(cursor->at, cursor_left(cursor)));
    buffer_append(out, slice_equal(rest, slice_of_text("UTC")) ? slice_of_text("Z") : rest);
    while (take_any(cursor, "0"))
        continue;
    return hour + minute + second == 0 && cursor_left(cursor) == 0;
}

static bool refuse(Slice text, const char *cause, Error **error)
{
    g_autofree char *excerpt = text_excerpt(text);
    error_raise(error, ERROR_FAILED, "invalid_date", "\"{value}\" {problem}", fact_text("value", excerpt),
                fact_text("problem", cause));
    return error_hint(error, "say which comes first: --date-order dmy or --date-order mdy");
}

static bool settle_order(Dates *dates, Day *day, Slice text, Error **error)
{
    DateOrder order = dates->given;
    if (order == DATE_ORDER_UNKNOWN && day->separator != '.' && day->day != day->month) {
        if (day->day <= MONTHS && day->month <= MONTHS)
            return refuse(text, "is ambiguous: the day or the month may come first", error);
        order = day->day > MONTHS ? DATE_ORDER_DMY : DATE_ORDER_MDY;
        if (dates->shown != DATE_ORDER_UNKNOWN && dates->shown != order)
            return refuse(text, "does not have the order of the dates before it", error);
        dates->shown = order;
    }
    if (order == DATE_ORDER_MDY)
        *day = (Day){.year = day->year, .month = day->day, .day = day->month};
    return true;
}

/* A spreadsheet gives a date the time 00:00, and drops that time from a timestamp. */
static void put_moment(Day day, Cursor *clock, Meaning meaning, Buffer *out)
{
    put_pair(day.year / 100, '\0', out);
    put_pair(day.year % 100, '\0', out);
    put_pair(day.month, '-', out);
    put_pair(day.day, '-', out);
    size_t date_bytes = out->size;
    bool timed = cursor_left(clock) > 0;
    buffer_append_text(out, timed ? "T" : "T00:00:00");
    while (take_any(clock, "T ,"))
        continue;
    if (timed && !put_clock(clock, out))
        return;
    if (day.year + day.month + day.day == 0)
        out->size = 0;
    else if (meaning == MEANING_DATE)
        out->size = date_bytes;
}

bool dates_read(Dates *dates, Meaning meaning, Slice *text, Buffer *scratch, Error **error)
{
    Cursor cursor = cursor_of(*text);
    scratch->size = 0;
    if (meaning == MEANING_TIME) {
        put_clock(&cursor, scratch);
    } else {
        Day day = take_day(&cursor);
        if (!cursor.broken && day.separator != 0 && !settle_order(dates, &day, *text, error))
            return false;
        put_moment(day, &cursor, meaning, scratch);
    }
    if (!cursor.broken)
        *text = buffer_slice(scratch);
    return true;
}
