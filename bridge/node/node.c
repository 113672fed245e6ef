#include "node/node.h"

#include <malloc.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "kafka/writer.h"
#include "monitor/monitor.h"
#include "node/place.h"
#include "node/seats.h"
#include "node/shutdown.h"

#define POLL_US (100 * MILLISECOND_US)
/* Before a store that has failed is opened again. Each failure in a row doubles it, up to a minute. */
#define REOPEN_FIRST_US SECOND_US
#define RELEASE_INTERVAL_US (10 * SECOND_US)

/* Gives each application's Versions. All are judged first, so that a refusal leaves Kafka as it was. */
static bool prepare(const Config *config, Kafka *kafka, GPtrArray *versions, Error **error)
{
    Bridge bridge = {.config = config, .kafka = kafka};
    if (!structures_check(&bridge, error) || !topic_plan_apply(config, kafka, error))
        return false;
    g_autoptr(Ledger) catalog = catalog_open(&bridge, error);
    while (catalog != NULL && versions->len < config->applications->len) {
        Versions *registered =
            structures_register(catalog, config, config->applications->pdata[versions->len], NULL, error);
        if (registered == NULL)
            return false;
        g_ptr_array_add(versions, registered);
    }
    return catalog != NULL;
}

/* Containers start in any order, so a broker that is not there yet is waited for. */
static bool prepare_patiently(const Config *config, Kafka *kafka, GPtrArray *versions,
                              const Shutdown *shutdown, Error **error)
{
    int64_t logged_at_us = 0;
    for (; !shutdown_requested(shutdown); g_usleep(POLL_US)) {
        g_autoptr(Error) failure = NULL;
        if (prepare(config, kafka, versions, &failure))
            break;
        if (failure->kind != ERROR_UNAVAILABLE)
            return error_pass(error, &failure);
        if (logged_at_us == 0 || g_get_monotonic_time() - logged_at_us >= MINUTE_US) {
            logged_at_us = g_get_monotonic_time();
            log_error(failure);
        }
    }
    return true;
}

/* By itself, glibc gives back only what is free at the end of an arena. */
static void release_free_memory(int64_t *released_at_us)
{
    if (g_get_monotonic_time() - *released_at_us < RELEASE_INTERVAL_US)
        return;
    malloc_trim(0);
    *released_at_us = g_get_monotonic_time();
}

/* Until shutdown, or until the store fails. */
static bool serve_lanes(const Config *config, Kafka *kafka, Store *store, const GPtrArray *versions,
                        Monitor *monitor, const Shutdown *shutdown, Error **error)
{
    log_info("serving %s, with the store %s", config->name, config->store);
    g_autoptr(Place) place = place_take(config, kafka, error);
    if (place == NULL)
        return false;
    g_autoptr(Seats) seats = seats_new(config, kafka, store, versions);
    int64_t released_at_us = g_get_monotonic_time();
    bool in_group = true;
    while (!shutdown_requested(shutdown) && !store_has_failed(store)) {
        in_group = place_poll(place, POLL_US, error);
        if (!in_group)
            break;
        monitor_set_ready(monitor, membership_settled(place_membership(place)));
        seats_follow(seats, place_membership(place));
        const char *disagreement;
        if (place_compare_configurations(place, &disagreement))
            monitor_set_disagreement(monitor, disagreement);
        release_free_memory(&released_at_us);
    }
    monitor_set_ready(monitor, false);
    /* The lanes end before the group hears of it, so that no successor has to fence a batch. */
    seats_vacate(seats);
    g_clear_pointer(&place, place_leave);
    return in_group;
}

static Store *open_store(const Config *config, Error **error)
{
    /* A quarter each for staging and the lanes; the rest covers images, the program and the allocator. */
    return store_open(config->store, config->memory_bytes / 4, error);
}

/* Waits for a disk that fails. `store` stays NULL if a shutdown comes first. Each attempt leaves a file, so a
 * disk without room gets one only each minute. */
static bool reopen_store(const Config *config, const Shutdown *shutdown, int64_t *pause_us, Store **store,
                         Error **error)
{
    g_clear_pointer(store, store_close);
    for (int64_t since_us = g_get_monotonic_time(); *store == NULL && !shutdown_requested(shutdown);) {
        g_usleep(POLL_US);
        if (g_get_monotonic_time() - since_us < (store_disk_has_room(config->store) ? *pause_us : MINUTE_US))
            continue;
        g_autoptr(Error) failure = NULL;
        *store = open_store(config, &failure);
        if (*store == NULL && failure->kind != ERROR_FAILED)
            return error_pass(error, &failure);
        if (*store == NULL)
            log_error(failure);
        since_us = g_get_monotonic_time();
        *pause_us = MIN(2 * *pause_us, MINUTE_US);
    }
    return true;
}

bool node_serve(const Config *config, Kafka *kafka, Error **error)
{
    /* Short-lived threads take the arenas in turn, and each arena grows to the most that any has needed. */
    mallopt(M_ARENA_MAX, 2);
    /* Buffers of a megabyte come and go all the time. Given back, each would be faulted in anew. */
    mallopt(M_MMAP_THRESHOLD, (int)SCRATCH_BYTES_MAX);
    mallopt(M_TRIM_THRESHOLD, (int)MIN(config->memory_bytes / 8, 64 * MIB));
    g_autoptr(Shutdown) shutdown = shutdown_watch(config, kafka);
    if (kafka_library_shortfall() != NULL)
        log_warning("librdkafka %s: %s", kafka_library_version(), kafka_library_shortfall());
    g_autoptr(Monitor) monitor = monitor_start(config, error);
    if (monitor == NULL || !kafka_writer_check(kafka, error))
        return false;
    g_autoptr(Store) store = open_store(config, error);
    g_autoptr(GPtrArray) versions = g_ptr_array_new_with_free_func((GDestroyNotify)versions_free);
    if (store == NULL || !prepare_patiently(config, kafka, versions, shutdown, error))
        return false;
    for (int64_t pause_us = REOPEN_FIRST_US; !shutdown_requested(shutdown);) {
        int64_t since_us = g_get_monotonic_time();
        if (!serve_lanes(config, kafka, store, versions, monitor, shutdown, error))
            return false;
        if (shutdown_requested(shutdown))
            break;
        log_warning(
            "the store's disk has failed, so this node gives up its lanes until the store opens again");
        if (g_get_monotonic_time() - since_us >= MINUTE_US)
            pause_us = REOPEN_FIRST_US;
        if (!reopen_store(config, shutdown, &pause_us, &store, error))
            return false;
    }
    log_info("stopped");
    return true;
}
