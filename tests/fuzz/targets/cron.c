/* A byte that picks the time zone, three that pick an instant, then a schedule or a duration. */
#include "fuzz.h"
#include "model/schedule.h"

static const char *const zones[] = {
    "UTC",          "Europe/Berlin",     "America/Sao_Paulo",   "Asia/Kathmandu",
    "Pacific/Apia", "Africa/Casablanca", "Australia/Lord_Howe", "No/Where"};

static void check_schedule(const Schedule *schedule, int64_t after_us)
{
    int64_t due_us = schedule_next(schedule, after_us);
    g_assert(due_us > after_us);
    if (due_us == INSTANT_NEVER)
        return;
    /* When one asks makes no difference. */
    g_assert(schedule_next(schedule, due_us - 1) == due_us);
    g_assert(schedule_next(schedule, after_us + (due_us - after_us) / 2) == due_us);
    g_assert(schedule_next(schedule, due_us) > due_us);
}

static void check_duration(int64_t duration_us)
{
    g_assert(duration_us >= 0);
    g_autofree char *exact = g_strdup_printf("%" G_GINT64_FORMAT "ms", duration_us / MILLISECOND_US);
    int64_t again_us = 0;
    g_assert_true(duration_parse(exact, &again_us, NULL) && again_us == duration_us);
    g_free(duration_text(duration_us));
}

static void run(Slice input)
{
    const char *zone = zones[take_byte(&input) % G_N_ELEMENTS(zones)];
    int64_t steps = 0;
    for (int i = 0; i < 3; i++)
        steps = steps << 8 | take_byte(&input);
    g_autofree char *text = text_from(input);
    Error *error = NULL;
    g_autoptr(Schedule) schedule = schedule_parse(text, zone, &error);
    if (explained(schedule != NULL, &error))
        check_schedule(schedule, 30 * 365 * DAY_US + steps * 131 * SECOND_US);
    int64_t duration_us = 0;
    if (explained(duration_parse(text, &duration_us, &error), &error))
        check_duration(duration_us);
}

static void seed(InputSink sink)
{
    static const char *const texts[] = {
        "manual",          "every 1h30m", "14d2h3m4s500ms",         "30 2 * * *",
        "*/15 * * * *",    "0 0 29 2 *",  "0,30 0-3 * mar,oct sun", "5/10 8-18/2 1,15 * fri-sun",
        "59 23 30 dec */7"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *input = g_strdup_printf("%zu`aa%s", i, texts[i]);
        sink(slice_of_text(input));
    }
}

const Target cron_target = {"cron", run, seed};
