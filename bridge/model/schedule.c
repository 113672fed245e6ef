#include "model/schedule.h"

#include "model/cron.h"

#define DAY_MINUTES (DAY_US / MINUTE_US)
/* The end of the year 9999. Nothing is due after it, which keeps the sums below from overflowing. */
#define LAST_INSTANT_US (2932897 * DAY_US)

typedef enum {
    SCHEDULE_MANUAL,
    SCHEDULE_EVERY,
    SCHEDULE_CRON,
} ScheduleKind;

struct Schedule {
    char *text;
    ScheduleKind kind;
    int64_t period_us;
    Cron cron;
    GTimeZone *zone;
};

/* GLib also takes POSIX rules, in which "UTC+2" is two hours behind UTC and "CEST3" is a zone. */
static bool is_iana_name(const char *name)
{
    const char *folder = g_getenv("TZDIR");
    g_autofree char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", name, NULL);
    return strcmp(name, "UTC") == 0 ||
           (g_ascii_isupper(name[0]) && g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

static bool load_zone(Schedule *schedule, const char *name, Error **error)
{
    schedule->zone = is_iana_name(name) ? g_time_zone_new_identifier(name) : NULL;
    if (schedule->zone != NULL)
        return true;
    error_raise(error, ERROR_USAGE, "unknown_time_zone", "unknown time zone '{zone}'",
                fact_text("zone", name));
    return error_hint(error, "write an IANA name such as Europe/Berlin; the tzdata package has them");
}

static bool parse_period(Schedule *schedule, const char *text, Error **error)
{
    if (!duration_parse(text, &schedule->period_us, error))
        return false;
    if (schedule->period_us > 0)
        return true;
    error_raise(error, ERROR_USAGE, "invalid_schedule", "the time between runs is zero");
    return error_hint(error, "write, for example, 'every 1s'");
}

static bool parse_words(Schedule *schedule, Error **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(schedule->text));
    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    /* Each match checks all the rest for UTF-8, so splitting stops at one word too many. */
    g_auto(GStrv) words = g_regex_split_full(blanks, trimmed, -1, 0, 0, 6, NULL);
    unsigned count = g_strv_length(words);
    if (count == 1 && strcmp(words[0], "manual") == 0) {
        schedule->kind = SCHEDULE_MANUAL;
        return true;
    }
    if (count == 2 && strcmp(words[0], "every") == 0) {
        schedule->kind = SCHEDULE_EVERY;
        return parse_period(schedule, words[1], error);
    }
    if (count == 5) {
        schedule->kind = SCHEDULE_CRON;
        return cron_parse(&schedule->cron, words, error);
    }
    error_raise(error, ERROR_USAGE, "invalid_schedule", "'{value}' is not a schedule",
                fact_text("value", schedule->text));
    return error_hint(error, "write five cron fields (minute, hour, day, month, weekday) such as "
                             "\"0 * * * *\", or 'every 30s', or 'manual'");
}

Schedule *schedule_parse(const char *text, const char *time_zone, Error **error)
{
    g_autoptr(Schedule) schedule = g_new0(Schedule, 1);
    schedule->text = g_utf8_make_valid(text, -1);
    if (!load_zone(schedule, time_zone, error) || !parse_words(schedule, error))
        return NULL;
    return g_steal_pointer(&schedule);
}

void schedule_free(Schedule *schedule)
{
    if (schedule == NULL)
        return;
    g_free(schedule->text);
    g_clear_pointer(&schedule->zone, g_time_zone_unref);
    g_free(schedule);
}

const char *schedule_text(const Schedule *schedule)
{
    return schedule->text;
}

/* How far the zone's clocks are ahead at this minute of UTC. */
static int64_t offset_minutes(GTimeZone *zone, int64_t minute)
{
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, minute * 60)) /
           60;
}

static int64_t wall_clock(GTimeZone *zone, int64_t minute)
{
    return minute + offset_minutes(zone, minute);
}

/* The first minute of UTC at which the clocks show `wall`, or have jumped past it. */
static int64_t first_reaching(GTimeZone *zone, int64_t wall)
{
    int64_t minute =
        wall - MAX(offset_minutes(zone, wall - DAY_MINUTES), offset_minutes(zone, wall + DAY_MINUTES));
    while (wall_clock(zone, minute) < wall)
        minute++;
    return minute;
}

/* Each matching time of day is due once, however often the clocks show it. */
static int64_t next_once(const Schedule *schedule, int64_t after)
{
    int64_t wall = wall_clock(schedule->zone, after);
    int64_t due = after;
    while (due <= after) {
        wall = cron_next(&schedule->cron, wall);
        due = first_reaching(schedule->zone, wall);
    }
    return due;
}

/* Due whenever the clocks match: a repeated hour has its runs again, and a skipped one has none. */
static int64_t next_hourly(const Schedule *schedule, int64_t after)
{
    for (;;) {
        int64_t offset = offset_minutes(schedule->zone, after + 1);
        int64_t due = cron_next(&schedule->cron, after + offset) - offset;
        /* That holds only if the offset lasts until then; otherwise look again from where it changes. */
        while (after < due && offset_minutes(schedule->zone, after + 1) == offset) {
            bool quiet_day =
                after + DAY_MINUTES < due && offset_minutes(schedule->zone, after + DAY_MINUTES) == offset;
            after += quiet_day ? DAY_MINUTES : 1;
        }
        if (after == due)
            return due;
    }
}

int64_t schedule_next(const Schedule *schedule, int64_t after_us)
{
    if (schedule->kind == SCHEDULE_MANUAL || after_us > LAST_INSTANT_US)
        return INSTANT_NEVER;
    /* Counted from 1970, so that restarts do not put the next run off. */
    if (schedule->kind == SCHEDULE_EVERY)
        return (after_us / schedule->period_us + 1) * schedule->period_us;
    int64_t after = after_us / MINUTE_US;
    return MINUTE_US *
           (cron_every_hour(&schedule->cron) ? next_hourly(schedule, after) : next_once(schedule, after));
}
