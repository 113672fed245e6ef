#include "base/instant.h"

#include <inttypes.h>
#include <time.h>

/* Far beyond any use, and small enough that adding it to the present cannot overflow. */
#define DURATION_US_MAX (36500 * DAY_US)

static const struct {
    const char *name;
    int64_t us;
} units[] = {{"d", DAY_US}, {"h", HOUR_US}, {"ms", MILLISECOND_US}, {"m", MINUTE_US}, {"s", SECOND_US}};

char *instant_text(int64_t instant_us)
{
    time_t seconds = instant_us / SECOND_US;
    int64_t fraction_us = instant_us % SECOND_US;
    if (fraction_us < 0) {
        fraction_us += SECOND_US;
        seconds--;
    }
    struct tm utc;
    gmtime_r(&seconds, &utc);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%04d-%02d-%02dT%02d:%02d:%02d", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                    utc.tm_hour, utc.tm_min, utc.tm_sec);
    if (fraction_us % MILLISECOND_US != 0)
        g_string_append_printf(text, ".%06" PRId64, fraction_us);
    else if (fraction_us != 0)
        g_string_append_printf(text, ".%03" PRId64, fraction_us / MILLISECOND_US);
    return g_string_free(g_string_append_c(text, 'Z'), FALSE);
}

/* Moves past the unit at `*at`; 0 if there is none. */
static int64_t take_unit_us(char **at)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(*at, units[i].name)) {
            *at += strlen(units[i].name);
            return units[i].us;
        }
    }
    return 0;
}

bool duration_parse(const char *text, int64_t *duration_us, Error **error)
{
    int64_t sum_us = 0;
    const char *at = text;
    do {
        char *end = NULL;
        uint64_t count = g_ascii_strtoull(at, &end, 10);
        int64_t unit_us = g_ascii_isdigit(*at) ? take_unit_us(&end) : 0;
        if (unit_us == 0) {
            error_raise(error, ERROR_USAGE, "invalid_duration", "'{value}' is not a duration",
                        fact_text("value", text));
            return error_hint(error, "write whole numbers with units, such as 500ms, 30s, 10m, 1h30m or 14d");
        }
        if (count > (uint64_t)((DURATION_US_MAX - sum_us) / unit_us)) {
            error_raise(error, ERROR_USAGE, "invalid_duration", "the duration '{value}' is too long",
                        fact_text("value", text));
            return error_hint(error, "the longest is %" PRId64 "d", DURATION_US_MAX / DAY_US);
        }
        sum_us += (int64_t)count * unit_us;
        at = end;
    } while (*at != '\0');
    *duration_us = sum_us;
    return true;
}

static int64_t round_to(int64_t duration_us, int64_t unit_us)
{
    return duration_us / unit_us + (duration_us % unit_us >= unit_us / 2);
}

static char *two_units(int64_t count, int64_t per_large, char large, char small)
{
    if (count % per_large == 0)
        return g_strdup_printf("%" PRId64 "%c", count / per_large, large);
    return g_strdup_printf("%" PRId64 "%c%" PRId64 "%c", count / per_large, large, count % per_large, small);
}

char *duration_text(int64_t duration_us)
{
    /* Two machines' clocks can make an age negative. */
    duration_us = MAX(duration_us, 0);
    if (round_to(duration_us, MILLISECOND_US) < 1000)
        return g_strdup_printf("%" PRId64 "ms", round_to(duration_us, MILLISECOND_US));
    int64_t tenths = round_to(duration_us, SECOND_US / 10);
    if (tenths < 600)
        return g_strdup_printf("%gs", (double)tenths / 10);
    if (round_to(duration_us, SECOND_US) < HOUR_US / SECOND_US)
        return two_units(round_to(duration_us, SECOND_US), 60, 'm', 's');
    if (round_to(duration_us, MINUTE_US) < DAY_US / MINUTE_US)
        return two_units(round_to(duration_us, MINUTE_US), 60, 'h', 'm');
    return two_units(round_to(duration_us, HOUR_US), 24, 'd', 'h');
}
