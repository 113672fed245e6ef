#include "node/keeper.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"
#include "base/steady_clock.h"
#include "journal/event.h"
#include "request/destination.h"
#include "request/trim.h"
#include "setup/setup.h"

#define ROUND_MAX_US (10 * MINUTE_US)

struct Keeper {
    const Config *config;
    const Application *application;
    Kafka *kafka;
    pthread_t thread;
    Waker waker;
    atomic_bool on_duty;
    atomic_bool dismissed;
    GHashTable *reported; /* "DATASOURCE/DESTINATION": each is reported once a day */
    int64_t reported_day;
    int64_t started_at_us;
    int64_t refresh_tried_at_us;
    int64_t refresh_at_us; /* by its schedule */
    SteadyClock clock;
};

static bool report_hold(Keeper *keeper, const char *datasource, json_t *hold, Error **error)
{
    g_autofree char *key = g_strjoin("/", datasource, event_text(hold, "destination"), NULL);
    if (!json_is_true(json_object_get(hold, "behind")) || g_hash_table_contains(keeper->reported, key))
        return true;
    g_autofree char *text = trim_hold_text(datasource, hold);
    log_warning("%s", text);
    g_autoptr(KafkaWriter) writer = kafka_writer_new(keeper->kafka, &(WriterOptions){0}, error);
    if (writer == NULL)
        return false;
    json_t *event = event_new("destination_behind", keeper->application, g_get_real_time());
    json_object_update(event, hold);
    json_object_del(event, "reason");
    json_object_del(event, "behind");
    json_object_update_new(event, json_pack("{ss ss}", "datasource", datasource, "problem", text));
    return event_append(writer, keeper->config, event, error) && kafka_writer_flush(writer, error) &&
           g_hash_table_add(keeper->reported, g_steal_pointer(&key));
}

typedef struct {
    Keeper *keeper;
    Ledger *requests;
    SetupJob setup;
    int64_t refresh_frees;
} Round;

static bool trim_one(Round *round, const Datasource *datasource, const TrimOptions *options, Error **error)
{
    json_t *result = trim_datasource(round->setup.bridge, round->requests, round->setup.catalog, datasource,
                                     options, error);
    json_int_t luws = json_integer_value(json_object_get(result, "luws"));
    if (luws > 0)
        log_info("trimmed %" JSON_INTEGER_FORMAT " of the LUWs of %s", luws, datasource->name);
    round->refresh_frees += json_integer_value(json_object_get(result, "refresh_frees"));
    const json_t *holds = json_object_get(result, "held_by");
    bool done = result != NULL;
    for (size_t i = 0; done && i < json_array_size(holds); i++)
        done = report_hold(round->keeper, datasource->name, json_array_get(holds, i), error);
    json_decref(result);
    return done;
}

/* A datasource that cannot be trimmed does not keep the others from it. */
static bool trim_all(Round *round, Error **error)
{
    Keeper *keeper = round->keeper;
    const GPtrArray *datasources = keeper->application->datasources;
    int64_t now_us = steady_clock_read(&keeper->clock, g_get_real_time(), g_get_monotonic_time());
    TrimOptions options = {.before_us = now_us - keeper->config->keep_us};
    g_autoptr(Error) loss = NULL;
    for (guint i = 0; i < datasources->len && !keeper->dismissed; i++) {
        g_autoptr(Error) failure = NULL;
        if (trim_one(round, datasources->pdata[i], &options, &failure))
            continue;
        if (failure->kind != ERROR_INCONSISTENT)
            return error_pass(error, &failure);
        if (loss == NULL)
            loss = g_steal_pointer(&failure);
    }
    if (loss != NULL)
        return error_pass(error, &loss);
    return setup_trim(&round->setup, options.before_us, error);
}

/* A last refresh that lies ahead was made before the clock stepped back. One more puts that right. */
static bool is_due(const Schedule *schedule, int64_t last_us, int64_t now_us)
{
    if (last_us > now_us)
        return schedule_next(schedule, now_us) != INSTANT_NEVER;
    return schedule_next(schedule, last_us) <= now_us;
}

static bool refresh_if_due(Round *round, Error **error)
{
    Keeper *keeper = round->keeper;
    g_autoptr(Setup) setup = setup_get(round->setup.catalog, keeper->application, error);
    if (setup == NULL)
        return false;
    int64_t now_us = g_get_real_time();
    int64_t last_us = MAX(setup->current.number > 0 ? setup->current.at_us : keeper->started_at_us,
                          keeper->refresh_tried_at_us);
    bool due = round->refresh_frees > 0 || is_due(keeper->application->setup_refresh, last_us, now_us);
    keeper->refresh_at_us = schedule_next(keeper->application->setup_refresh, due ? now_us : last_us);
    if (!due || keeper->dismissed || keeper->application->update_mode == UPDATE_UNSERIALIZED)
        return true;
    keeper->refresh_tried_at_us = now_us;
    if (!setup_refresh(&round->setup, error))
        return error_prefix(error, "refreshing its setup");
    log_info("refreshed the setup of %s", keeper->application->name);
    return trim_all(round, error);
}

static bool keep_house(Keeper *keeper, Error **error)
{
    if (keeper->reported_day != g_get_real_time() / DAY_US)
        g_hash_table_remove_all(keeper->reported);
    keeper->reported_day = g_get_real_time() / DAY_US;
    /* The lanes go on meanwhile, so this works within what they leave of the budget. */
    int64_t memory_bytes = keeper->config->memory_bytes / 4 / keeper->config->applications->len;
    g_autoptr(KafkaReader) reader =
        kafka_reader_new(keeper->kafka, &(ReaderOptions){.queue_bytes = memory_bytes / 4}, error);
    Bridge bridge = {keeper->config, keeper->kafka, reader};
    g_autoptr(Ledger) requests = reader ? requests_open(&bridge, error) : NULL;
    g_autoptr(Ledger) catalog = requests ? catalog_open(&bridge, error) : NULL;
    Round round = {keeper, requests, {&bridge, keeper->application, catalog, memory_bytes}, 0};
    return catalog != NULL && trim_all(&round, error) && refresh_if_due(&round, error);
}

static void *work(void *opaque)
{
    Keeper *keeper = opaque;
    while (!keeper->dismissed) {
        g_autoptr(Error) error = NULL;
        keeper->refresh_at_us = INSTANT_NEVER;
        /* Off duty too: lane 0 may come here just after a step. */
        steady_clock_read(&keeper->clock, g_get_real_time(), g_get_monotonic_time());
        if (keeper->on_duty && !keep_house(keeper, &error) && !keeper->dismissed)
            log_warning("%s is not trimmed this time: %s", keeper->application->name, error->message);
        int64_t wait_us = MIN(keeper->config->keep_us / 4, keeper->refresh_at_us - g_get_real_time());
        waker_wait(&keeper->waker, CLAMP(wait_us, SECOND_US, ROUND_MAX_US));
    }
    return NULL;
}

Keeper *keeper_start(const Config *config, const Application *application, Kafka *kafka)
{
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){.config = config,
                       .application = application,
                       .kafka = kafka,
                       .clock = {.memory_us = config->keep_us},
                       .started_at_us = g_get_real_time(),
                       .reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    waker_init(&keeper->waker);
    if (pthread_create(&keeper->thread, NULL, work, keeper) != 0)
        g_error("cannot start a thread");
    return keeper;
}

void keeper_set_on_duty(Keeper *keeper, bool on_duty)
{
    if (!atomic_exchange(&keeper->on_duty, on_duty) && on_duty)
        waker_wake(&keeper->waker);
}

void keeper_free(Keeper *keeper)
{
    keeper->dismissed = true;
    waker_wake(&keeper->waker);
    pthread_join(keeper->thread, NULL);
    waker_clear(&keeper->waker);
    g_hash_table_unref(keeper->reported);
    g_free(keeper);
}
