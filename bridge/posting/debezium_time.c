/* Debezium's dates, times, timestamps and durations. Each becomes ISO 8601 text, so that the field's own
 * checks of range and precision apply. */
#include <inttypes.h>

#include "base/calendar.h"
#include "posting/debezium_value.h"

/* PostgreSQL's infinities come as various dates, all more than 290,000 years away. */
#define INFINITE_DAYS 106000000
/* In some versions the positive one overflows to this. */
#define OVERFLOWED_INFINITY_DAYS (-2147472692)

static int infinity_of(int64_t days)
{
    return days > INFINITE_DAYS || days == OVERFLOWED_INFINITY_DAYS ? 1 : days < -INFINITE_DAYS ? -1 : 0;
}

/* The ends of the calendar that databases and languages share, or else of the field's range. */
static void put_infinity(const ValueType *type, int sign, Buffer *out)
{
    if (type->meaning == MEANING_DATE)
        buffer_append_text(out, sign > 0 ? "9999-12-31" : "0001-01-01");
    else if (type->meaning != MEANING_TIMESTAMP)
        buffer_append_text(out, sign > 0 ? "infinity" : "-infinity");
    else if (type->places == 9)
        calendar_put_timestamp(sign > 0 ? INT64_MAX : INT64_MIN, 9, true, out);
    else if (sign > 0)
        buffer_printf(out, "9999-12-31T23:59:59.%.*s", type->places, "999999");
    else
        buffer_append_text(out, "0001-01-01T00:00:00");
}

static ColumnKind kind_of(Meaning meaning)
{
    return meaning == MEANING_DATE        ? COLUMN_DATE
           : meaning == MEANING_TIME      ? COLUMN_TIME
           : meaning == MEANING_TIMESTAMP ? COLUMN_TIMESTAMP
                                          : COLUMN_DURATION;
}

static bool column_for(const Reading *reading, int64_t units, Column *column, Error **error)
{
    static const char *const names[] = {
        [COLUMN_PLAIN] = "a plain number",  [COLUMN_BYTES] = "bytes",        [COLUMN_BITS] = "bits",
        [COLUMN_DECIMAL] = "a decimal",     [COLUMN_DATE] = "a date",        [COLUMN_TIME] = "a time",
        [COLUMN_TIMESTAMP] = "a timestamp", [COLUMN_DURATION] = "a duration"};
    *column = reading->column;
    ColumnKind wanted = kind_of(reading->type->meaning);
    if (reading->type->meaning == MEANING_PLAIN || column->kind == wanted)
        return true;
    /* MySQL's TIME is a span as often as a time of day. */
    if (column->kind == COLUMN_TIME && wanted == COLUMN_DURATION) {
        column->kind = wanted;
        return true;
    }
    if (column->kind > COLUMN_PLAIN || (column->kind == COLUMN_PLAIN && wanted == COLUMN_DATE))
        return error_raise(error, ERROR_FAILED, "wrong_type",
                           "{value} is {found} by the message's schema, but the field is a {type}",
                           fact_number("value", units), fact_text("found", names[column->kind]),
                           fact_text("type", reading->type->name));
    *column = (Column){wanted, reading->time_places};
    return wanted == COLUMN_DATE || reading->time_places != 0 ||
           error_raise(error, ERROR_FAILED, "unknown_time_unit",
                       "{value} has no unit, since no schema gives it one; list the field under the "
                       "datasource's `time_units`, with ms, us or ns",
                       fact_number("value", units));
}

static void put_span(int64_t units, int places, Buffer *out)
{
    int64_t day = calendar_units_per_day(places);
    buffer_printf(out, "%sP%" PRId64 "DT", units < 0 ? "-" : "", ABS(units / day));
    decimal_put_text(ABS(units % day), places, out);
    buffer_append_byte(out, 'S');
}

static bool put_number(const Reading *reading, const Token *token, Buffer *out, Error **error)
{
    int64_t units = 0;
    Column column;
    if (!token_integer(token, &units))
        return token_unexpected(token, "a whole number or ISO 8601 text", error);
    if (!column_for(reading, units, &column, error))
        return false;
    int64_t day = column.kind == COLUMN_DATE ? 1 : calendar_units_per_day(column.digits);
    if (column.kind == COLUMN_DATE && (units < INT32_MIN || units > INT32_MAX))
        return error_raise(error, ERROR_FAILED, "out_of_range",
                           "{value} is out of range for a date, which counts days",
                           fact_number("value", units));
    if (column.kind == COLUMN_TIME && (units < 0 || units >= day))
        return error_raise(error, ERROR_FAILED, "out_of_range",
                           "{value} is not within a day; a field of type long would take the number",
                           fact_number("value", units));
    int infinity = units == INT64_MAX ? 1 : units == INT64_MIN ? -1 : infinity_of(units / day);
    if (infinity != 0)
        put_infinity(reading->type, infinity, out);
    else if (column.kind == COLUMN_DATE)
        calendar_put_date(units, out);
    else if (column.kind == COLUMN_TIME)
        calendar_put_time(units, column.digits, out);
    else if (column.kind == COLUMN_TIMESTAMP)
        calendar_put_timestamp(units, column.digits, true, out);
    else
        put_span(units, column.digits, out);
    return true;
}

static int infinity_in(Slice text)
{
    if (slice_equal(text, slice_of_text("infinity")))
        return 1;
    if (slice_equal(text, slice_of_text("-infinity")))
        return -1;
    const uint8_t *time = memchr(text.data, 'T', text.size);
    int64_t days = 0;
    bool signed_year = text.size > 0 && (text.data[0] == '+' || text.data[0] == '-');
    return signed_year &&
                   calendar_parse_date(slice_of(text.data, time ? (size_t)(time - text.data) : text.size),
                                       &days) != CALENDAR_MALFORMED
               ? infinity_of(days)
               : 0;
}

/* Debezium puts a Z on dates and on times with no zone too. */
static void put_text(const ValueType *type, Slice text, Buffer *out)
{
    text.size -= text.size > 0 && text.data[text.size - 1] == 'Z';
    int infinity = infinity_in(text);
    if (infinity != 0)
        put_infinity(type, infinity, out);
    else
        buffer_append(out, text);
}

static int64_t part(const Token *object, const char *name)
{
    int64_t value = 0;
    return token_integer(token_member(object, name), &value) ? value : 0;
}

static void put_structured_time(const Token *object, bool dated, Buffer *out)
{
    buffer_printf(out, "%s%02" PRId64 ":%02" PRId64 ":%02" PRId64 ".%09" PRId64, dated ? "T" : "",
                  part(object, "hour"), part(object, "minute"), part(object, "second"),
                  part(object, "nanos"));
    int64_t offset = part(object, "offsetSeconds") % (24 * 3600), size = ABS(offset);
    if (offset != 0)
        buffer_printf(out, "%c%02" PRId64 ":%02" PRId64, offset < 0 ? '-' : '+', size / 3600, size / 60 % 60);
    if (size % 60 != 0)
        buffer_printf(out, ":%02" PRId64, size % 60);
}

/* Of `time.precision.mode=structured`. */
static bool put_structured(const ValueType *type, const Token *object, Buffer *out, Error **error)
{
    const Token *special = token_member(object, "specialValue");
    bool dated = !token_is_absent(token_member(object, "year"));
    bool timed = !token_is_absent(token_member(object, "hour"));
    if (token_spells(special, "POSITIVE_INFINITY") || token_spells(special, "NEGATIVE_INFINITY")) {
        put_infinity(type, special->text[0] == 'P' ? 1 : -1, out);
        return true;
    }
    if (token_member(object, "months") != NULL) {
        buffer_printf(
            out, "P%" PRId64 "Y%" PRId64 "M%" PRId64 "DT%" PRId64 "H%" PRId64 "M%" PRId64 ".%09" PRId64 "S",
            part(object, "years"), part(object, "months"), part(object, "days"), part(object, "hours"),
            part(object, "minutes"), part(object, "seconds"), part(object, "nanos"));
        return true;
    }
    int64_t year = part(object, "year");
    if (dated) {
        buffer_printf(out, year < 0 || year > 9999 ? "%+05" PRId64 : "%04" PRId64, year);
        buffer_printf(out, "-%02" PRId64 "-%02" PRId64, part(object, "month"), part(object, "day"));
    }
    if (timed)
        put_structured_time(object, dated, out);
    return dated || timed || token_unexpected(object, type->name, error);
}

bool debezium_put_time(const Reading *reading, const Token *token, Buffer *out, Error **error)
{
    if (token->kind == TOKEN_OBJECT)
        return put_structured(reading->type, token, out, error);
    if (token->kind != TOKEN_STRING)
        return put_number(reading, token, out, error);
    put_text(reading->type, token_text(token), out);
    return true;
}
