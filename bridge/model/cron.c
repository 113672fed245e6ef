#include "model/cron.h"

#include <time.h>

#define DAY_MINUTES ((int64_t)24 * 60)
/* The rarest date, 29 February on one weekday, can be 40 years away. */
#define SEARCH_DAYS ((int64_t)41 * 366)

typedef struct {
    const char *what;
    unsigned low, high;
    const char *names[13]; /* of the values from `low` on */
} FieldRule;

static const FieldRule minute_rule = {"minute", 0, 59, {NULL}};
static const FieldRule hour_rule = {"hour", 0, 23, {NULL}};
static const FieldRule day_rule = {"day of the month", 1, 31, {NULL}};
static const FieldRule month_rule = {
    "month", 1, 12, {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}};
static const FieldRule weekday_rule = {
    "day of the week", 0, 7, {"sun", "mon", "tue", "wed", "thu", "fri", "sat"}};

static bool has(uint64_t set, int64_t value)
{
    return (set >> value & 1) != 0;
}

static bool parse_value(const FieldRule *rule, const char *text, guint64 *value)
{
    for (unsigned i = 0; rule->names[i] != NULL; i++) {
        if (g_ascii_strcasecmp(text, rule->names[i]) == 0) {
            *value = rule->low + i;
            return true;
        }
    }
    return g_ascii_string_to_unsigned(text, 10, rule->low, rule->high, value, NULL);
}

/* Ends `text` at the separator, and returns what follows it, or NULL. */
static char *cut(char *text, char separator)
{
    char *at = strchr(text, separator);
    if (at != NULL)
        *at++ = '\0';
    return at;
}

/* A star, a value or a range, with or without a step. */
static bool parse_item(const FieldRule *rule, char *item, uint64_t *set)
{
    guint64 first = rule->low, last = rule->high, step = 1;
    const char *step_text = cut(item, '/');
    if (step_text != NULL && !g_ascii_string_to_unsigned(step_text, 10, 1, rule->high + 1, &step, NULL))
        return false;
    if (strcmp(item, "*") != 0) {
        const char *last_text = cut(item, '-');
        if (!parse_value(rule, item, &first) || (last_text != NULL && !parse_value(rule, last_text, &last)))
            return false;
        if (last_text == NULL && step_text == NULL)
            last = first;
        else if (rule == &weekday_rule && last == 0 && first > 0)
            last = 7; /* fri-sun */
    }
    for (guint64 value = first; value <= last; value += step)
        *set |= (uint64_t)1 << value;
    return first <= last;
}

static bool parse_field(const FieldRule *rule, const char *text, uint64_t *set, Error **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item != NULL; item++) {
        if (!parse_item(rule, *item, set)) {
            error_raise(error, ERROR_USAGE, "invalid_schedule", "'{value}' is not valid as the {part}",
                        fact_text("value", text), fact_text("part", rule->what));
            return error_hint(error,
                              "write *, a value from %u to %u, a rising range A-B, a step such as */2, "
                              "or several with commas",
                              rule->low, rule->high);
        }
    }
    return true;
}

bool cron_parse(Cron *cron, char *const *fields, Error **error)
{
    /* As in Vixie cron, a field that starts with a star counts as unrestricted, even with a step. */
    *cron = (Cron){.either_day = fields[2][0] != '*' && fields[4][0] != '*'};
    if (!parse_field(&minute_rule, fields[0], &cron->minutes, error) ||
        !parse_field(&hour_rule, fields[1], &cron->hours, error) ||
        !parse_field(&day_rule, fields[2], &cron->days, error) ||
        !parse_field(&month_rule, fields[3], &cron->months, error) ||
        !parse_field(&weekday_rule, fields[4], &cron->weekdays, error))
        return false;
    cron->weekdays |= cron->weekdays >> 7;
    if (cron_next(cron, 0) == INSTANT_NEVER) {
        error_raise(error, ERROR_USAGE, "schedule_never_due",
                    "it would never be due: month {month} has no day {day}", fact_text("month", fields[3]),
                    fact_text("day", fields[2]));
        return error_hint(error, "for runs on demand only, write 'manual'");
    }
    return true;
}

static bool day_matches(const Cron *cron, int64_t day)
{
    time_t midnight = day * DAY_MINUTES * 60;
    struct tm date;
    gmtime_r(&midnight, &date);
    bool by_date = has(cron->days, date.tm_mday);
    bool by_weekday = has(cron->weekdays, date.tm_wday);
    return has(cron->months, date.tm_mon + 1) &&
           (cron->either_day ? by_date || by_weekday : by_date && by_weekday);
}

int64_t cron_next(const Cron *cron, int64_t after_minute)
{
    int64_t first_day = after_minute / DAY_MINUTES - 1;
    for (int64_t day = first_day; day < first_day + SEARCH_DAYS; day++) {
        if (!day_matches(cron, day))
            continue;
        for (int64_t minute = MAX(after_minute + 1 - day * DAY_MINUTES, 0); minute < DAY_MINUTES; minute++) {
            if (has(cron->hours, minute / 60) && has(cron->minutes, minute % 60))
                return day * DAY_MINUTES + minute;
        }
    }
    return INSTANT_NEVER;
}

bool cron_every_hour(const Cron *cron)
{
    return cron->hours == ((uint64_t)1 << 24) - 1;
}
