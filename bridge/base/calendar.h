/* ISO 8601 text to and from Avro's integers, in the proleptic Gregorian calendar. A year outside 0000 to 9999
 * has a sign. `places` is the unit of a time, in decimal places of a second: 3, 6 or 9. */
#pragma once

#include "base/buffer.h"

typedef enum {
    CALENDAR_OK,
    CALENDAR_MALFORMED,    /* also a day or time that does not exist */
    CALENDAR_TOO_FINE,     /* it has non-zero digits past `places`; the value is set without them */
    CALENDAR_OUT_OF_RANGE, /* the integer would overflow */
    CALENDAR_NOT_LOCAL,    /* a local timestamp has an offset */
} CalendarResult;

/* Avro's duration. */
typedef struct {
    uint32_t months;
    uint32_t days;
    uint32_t milliseconds;
} Period;

/* "2010-12-01", as days from 1970. */
CalendarResult calendar_parse_date(Slice text, int64_t *days);
/* "08:26", "08:26:00" or "08:26:00.5", as units from midnight. */
CalendarResult calendar_parse_time(Slice text, int places, int64_t *units);
/* A date, "T" or a blank, a time and, unless `local`, perhaps "Z" or an offset. No offset means UTC. */
CalendarResult calendar_parse_timestamp(Slice text, int places, bool local, int64_t *units);
/* For an option: a timestamp, or a date for its start in UTC. */
bool calendar_parse_instant(const char *text, int64_t *instant_us);
/* "P1Y2M3DT4H5M6.789S", or any of its parts. */
CalendarResult calendar_parse_period(Slice text, Period *period);

/* A fraction is written only if there is one, in groups of three digits. */
void calendar_put_date(int64_t days, Buffer *out);
void calendar_put_time(int64_t units, int places, Buffer *out);
void calendar_put_timestamp(int64_t units, int places, bool local, Buffer *out);
void calendar_put_period(Period period, Buffer *out);

int64_t calendar_units_per_day(int places);
