#include "base/calendar.h"

#include "base/decimal.h"

enum {
    DAY_SECONDS = 86400,
    ERA_DAYS = 146097,   /* 400 years */
    EPOCH_DAYS = 719468, /* from 1 March of year 0 to 1970 */
    YEAR_DIGITS_MAX = 9, /* the last year of timestamp-millis has so many */
    PERIOD_DIGITS_MAX = 10,
};

/* Like a Cursor, it stays broken once a read has failed. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool broken;
    bool too_fine;
} Scanner;

static int64_t units_per_second(int places)
{
    return places == 3 ? 1000 : places == 6 ? 1000000 : 1000000000;
}

int64_t calendar_units_per_day(int places)
{
    return DAY_SECONDS * units_per_second(places);
}

static int64_t floor_divide(int64_t value, int64_t by)
{
    return value / by - (value % by < 0);
}

/* Years start in March here, which puts the leap day last and makes the months' lengths regular. */
static int64_t days_of_date(int64_t year, int64_t month, int64_t day)
{
    year -= month <= 2;
    int64_t era = floor_divide(year, 400);
    int64_t years = year - era * 400;
    int64_t day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return era * ERA_DAYS + years * 365 + years / 4 - years / 100 + day_of_year - EPOCH_DAYS;
}

static int64_t days_in_month(int64_t year, int64_t month)
{
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

static inline bool take(Scanner *scanner, char wanted)
{
    if (scanner->left == 0 || *scanner->at != (uint8_t)wanted)
        return false;
    scanner->at++;
    scanner->left--;
    return true;
}

static inline bool at_digit(const Scanner *scanner)
{
    return scanner->left > 0 && *scanner->at >= '0' && *scanner->at <= '9';
}

static inline int64_t take_digits(Scanner *scanner, int least, int most)
{
    int64_t value = 0;
    int count = 0;
    for (; count < most && at_digit(scanner); count++, scanner->left--)
        value = value * 10 + (*scanner->at++ - '0');
    scanner->broken |= count < least;
    return value;
}

static inline int64_t take_pair(Scanner *scanner, int64_t least, int64_t most)
{
    int64_t value = take_digits(scanner, 2, 2);
    scanner->broken |= value < least || value > most;
    return value;
}

static inline int64_t take_date(Scanner *scanner)
{
    bool negative = take(scanner, '-');
    int64_t year = take_digits(scanner, 4, negative || take(scanner, '+') ? YEAR_DIGITS_MAX : 4);
    scanner->broken |= !take(scanner, '-');
    int64_t month = take_pair(scanner, 1, 12);
    scanner->broken |= !take(scanner, '-');
    int64_t day = take_pair(scanner, 1, days_in_month(year, month));
    return days_of_date(negative ? -year : year, month, day);
}

static inline int64_t take_fraction(Scanner *scanner, int places)
{
    if (!take(scanner, '.') && !take(scanner, ','))
        return 0;
    size_t left = scanner->left;
    int64_t units = take_digits(scanner, 1, places);
    for (size_t count = left - scanner->left; count < (size_t)places; count++)
        units *= 10;
    while (at_digit(scanner))
        scanner->too_fine |= take_digits(scanner, 1, 1) != 0;
    return units;
}

static inline int64_t take_time(Scanner *scanner, int places)
{
    int64_t seconds = take_pair(scanner, 0, 23) * 3600;
    scanner->broken |= !take(scanner, ':');
    seconds += take_pair(scanner, 0, 59) * 60;
    if (!take(scanner, ':'))
        return seconds * units_per_second(places);
    seconds += take_pair(scanner, 0, 59);
    return seconds * units_per_second(places) + take_fraction(scanner, places);
}

static inline int64_t take_offset_seconds(Scanner *scanner)
{
    if (scanner->left == 0 || take(scanner, 'Z') || take(scanner, 'z'))
        return 0;
    bool west = take(scanner, '-');
    scanner->broken |= !west && !take(scanner, '+');
    int64_t seconds = take_pair(scanner, 0, 23) * 3600;
    if (take(scanner, ':') || scanner->left > 0)
        seconds += take_pair(scanner, 0, 59) * 60;
    /* PostgreSQL writes such offsets for the times before time zones. */
    if (take(scanner, ':'))
        seconds += take_pair(scanner, 0, 59);
    return west ? -seconds : seconds;
}

static inline CalendarResult finish(const Scanner *scanner, bool in_range)
{
    if (scanner->broken || scanner->left > 0)
        return CALENDAR_MALFORMED;
    if (!in_range)
        return CALENDAR_OUT_OF_RANGE;
    return scanner->too_fine ? CALENDAR_TOO_FINE : CALENDAR_OK;
}

CalendarResult calendar_parse_date(Slice text, int64_t *days)
{
    Scanner scanner = {.at = text.data, .left = text.size};
    *days = take_date(&scanner);
    return finish(&scanner, *days >= INT32_MIN && *days <= INT32_MAX);
}

CalendarResult calendar_parse_time(Slice text, int places, int64_t *units)
{
    Scanner scanner = {.at = text.data, .left = text.size};
    *units = take_time(&scanner, places);
    return finish(&scanner, true);
}

CalendarResult calendar_parse_timestamp(Slice text, int places, bool local, int64_t *units)
{
    Scanner scanner = {.at = text.data, .left = text.size};
    int64_t seconds = take_date(&scanner) * DAY_SECONDS;
    scanner.broken |= !take(&scanner, 'T') && !take(&scanner, ' ') && !take(&scanner, 't');
    int64_t time = take_time(&scanner, places);
    bool zoned = scanner.left > 0;
    seconds -= take_offset_seconds(&scanner);
    Decimal sum = (Decimal)seconds * units_per_second(places) + time;
    *units = (int64_t)sum;
    CalendarResult result = finish(&scanner, sum == *units);
    return result != CALENDAR_MALFORMED && local && zoned ? CALENDAR_NOT_LOCAL : result;
}

/* One part of a period, such as "12D", in thousandths; zero if another part comes next. */
static int64_t take_part(Scanner *scanner, char designator)
{
    Scanner ahead = *scanner;
    int64_t thousandths = take_digits(&ahead, 1, PERIOD_DIGITS_MAX) * 1000;
    if (designator == 'S')
        thousandths += take_fraction(&ahead, 3);
    if (ahead.broken || !take(&ahead, designator))
        return 0;
    *scanner = ahead;
    return thousandths;
}

CalendarResult calendar_parse_period(Slice text, Period *period)
{
    Scanner scanner = {.at = text.data, .left = text.size};
    scanner.broken = !take(&scanner, 'P') || scanner.left == 0;
    int64_t months = take_part(&scanner, 'Y') / 1000 * 12;
    months += take_part(&scanner, 'M') / 1000;
    int64_t days = take_part(&scanner, 'W') / 1000 * 7;
    days += take_part(&scanner, 'D') / 1000;
    int64_t milliseconds = 0;
    if (take(&scanner, 'T')) {
        scanner.broken |= scanner.left == 0;
        milliseconds += take_part(&scanner, 'H') * 3600;
        milliseconds += take_part(&scanner, 'M') * 60;
        milliseconds += take_part(&scanner, 'S');
    }
    *period = (Period){(uint32_t)months, (uint32_t)days, (uint32_t)milliseconds};
    return finish(&scanner, (months | days | milliseconds) <= UINT32_MAX);
}

static inline void put_digits(uint32_t value, size_t count, Buffer *out)
{
    uint8_t *first = buffer_reserve(out, count);
    for (size_t i = count; i > 0; i--, value /= 10)
        first[i - 1] = (uint8_t)('0' + value % 10);
    out->size += count;
}

static inline void put_part(char separator, uint32_t value, size_t count, Buffer *out)
{
    buffer_append_byte(out, (uint8_t)separator);
    put_digits(value, count, out);
}

static void put_year(int64_t year, Buffer *out)
{
    if (year < 0 || year > 9999)
        buffer_append_byte(out, year < 0 ? '-' : '+');
    if (ABS(year) > 9999)
        decimal_put_text(ABS(year), 0, out);
    else
        put_digits((uint32_t)ABS(year), 4, out);
}

void calendar_put_date(int64_t days, Buffer *out)
{
    int64_t era = floor_divide(days + EPOCH_DAYS, ERA_DAYS);
    uint32_t day_of_era = (uint32_t)(days + EPOCH_DAYS - era * ERA_DAYS);
    uint32_t years = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
    uint32_t day_of_year = day_of_era - (years * 365 + years / 4 - years / 100);
    uint32_t from_march = (5 * day_of_year + 2) / 153;
    put_year(era * 400 + years + (from_march >= 10), out);
    put_part('-', (from_march + 2) % 12 + 1, 2, out);
    put_part('-', day_of_year - (153 * from_march + 2) / 5 + 1, 2, out);
}

void calendar_put_time(int64_t units, int places, Buffer *out)
{
    uint32_t seconds = (uint32_t)(units / units_per_second(places));
    uint32_t fraction = (uint32_t)(units % units_per_second(places));
    put_digits(seconds / 3600, 2, out);
    put_part(':', seconds / 60 % 60, 2, out);
    put_part(':', seconds % 60, 2, out);
    if (fraction == 0)
        return;
    for (; fraction % 1000 == 0; fraction /= 1000)
        places -= 3;
    put_part('.', fraction, (size_t)places, out);
}

void calendar_put_timestamp(int64_t units, int places, bool local, Buffer *out)
{
    int64_t day = calendar_units_per_day(places);
    calendar_put_date(floor_divide(units, day), out);
    buffer_append_byte(out, 'T');
    calendar_put_time(units % day < 0 ? units % day + day : units % day, places, out);
    if (!local)
        buffer_append_byte(out, 'Z');
}

void calendar_put_period(Period period, Buffer *out)
{
    buffer_append_byte(out, 'P');
    decimal_put_text(period.months, 0, out);
    buffer_append_byte(out, 'M');
    decimal_put_text(period.days, 0, out);
    buffer_append_text(out, "DT");
    decimal_put_text(period.milliseconds, 3, out);
    buffer_append_byte(out, 'S');
}

bool calendar_parse_instant(const char *text, int64_t *instant_us)
{
    Slice written = slice_of(text, strlen(text));
    int64_t days;
    if (calendar_parse_date(written, &days) == CALENDAR_OK)
        return !__builtin_mul_overflow(days, calendar_units_per_day(6), instant_us);
    return calendar_parse_timestamp(written, 6, false, instant_us) == CALENDAR_OK;
}
