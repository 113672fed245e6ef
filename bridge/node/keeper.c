#include "node/keeper.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/event.h"
#include "request/destination.h"
#include "request/trim.h"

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

static bool trim_one(Keeper *keeper, const Bridge *bridge, Ledger *requests, const Datasource *datasource,
                     Error **error)
{
    TrimOptions options = {.before_us = g_get_real_time() - keeper->config->keep_us};
    json_t *result = trim_datasource(bridge, requests, datasource, &options, error);
    json_int_t luws = json_integer_value(json_object_get(result, "luws"));
    if (luws > 0)
        log_info("trimmed %" JSON_INTEGER_FORMAT " of the LUWs of %s", luws, datasource->name);
    const json_t *holds = json_object_get(result, "held_by");
    bool done = result != NULL;
    for (size_t i = 0; done && i < json_array_size(holds); i++)
        done = report_hold(keeper, datasource->name, json_array_get(holds, i), error);
    json_decref(result);
    return done;
}

static bool keep_house(Keeper *keeper, Error **error)
{
    if (keeper->reported_day != g_get_real_time() / DAY_US)
        g_hash_table_remove_all(keeper->reported);
    keeper->reported_day = g_get_real_time() / DAY_US;
    g_autoptr(KafkaReader) reader =
        kafka_reader_new(keeper->kafka, &(ReaderOptions){.queue_bytes = 4 * MIB}, error);
    Bridge bridge = {keeper->config, keeper->kafka, reader};
    g_autoptr(Ledger) requests = reader ? requests_open(&bridge, error) : NULL;
    const GPtrArray *datasources = keeper->application->datasources;
    for (guint i = 0; requests != NULL && i < datasources->len && !keeper->dismissed; i++) {
        if (!trim_one(keeper, &bridge, requests, datasources->pdata[i], error))
            return false;
    }
    return requests != NULL;
}

static void *work(void *opaque)
{
    Keeper *keeper = opaque;
    while (!keeper->dismissed) {
        g_autoptr(Error) error = NULL;
        if (keeper->on_duty && !keep_house(keeper, &error) && !keeper->dismissed)
            log_warning("%s is not trimmed this time: %s", keeper->application->name, error->message);
        waker_wait(&keeper->waker, CLAMP(keeper->config->keep_us / 4, SECOND_US, ROUND_MAX_US));
    }
    return NULL;
}

Keeper *keeper_start(const Config *config, const Application *application, Kafka *kafka)
{
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){config, application, kafka,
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
