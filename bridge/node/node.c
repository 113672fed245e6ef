#include "node/node.h"

#include <malloc.h>

#include "base/limits.h"
#include "base/log.h"
#include "kafka/writer.h"
#include "monitor/monitor.h"
#include "node/place.h"
#include "node/seats.h"
#include "node/shutdown.h"

#define POLL_US (100 * MILLISECOND_US)
/* Before a store that has failed is opened again. Each failure in a row doubles it, up to a minute. */
#define REOPEN_FIRST_US SECOND_US
#define RELEASE_INTERVAL_US (10 * SECOND_US)

typedef struct {
    const Config *file;
    Kafka *kafka;
    Shutdown *shutdown;
    Monitor *monitor;
    Store *store;
    Agreement *agreement; /* NULL until the catalog is read */
} Node;

static void node_clear(Node *node)
{
    g_clear_pointer(&node->store, store_close);
    g_clear_pointer(&node->monitor, monitor_free);
    agreement_free(node->agreement);
    shutdown_free(node->shutdown);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Node, node_clear)

/* Containers start in any order, and are upgraded in any order. */
static bool passes_by_itself(const Error *failure)
{
    return failure->kind == ERROR_UNAVAILABLE || error_is(failure, CODE_RECORD_NEWER) ||
           error_is(failure, CODE_UPGRADE_UNFINISHED);
}

/* `agreement` stays NULL if a shutdown comes first. */
static bool await_agreement(const Node *node, Agreement **agreement, Error **error)
{
    int64_t logged_at_us = 0;
    while (!shutdown_requested(node->shutdown)) {
        g_autoptr(Error) failure = NULL;
        *agreement = agreement_for_node(node->file, node->kafka, &failure);
        if (*agreement != NULL)
            break;
        if (!passes_by_itself(failure))
            return error_pass(error, &failure);
        g_usleep(failure->kind == ERROR_UNAVAILABLE ? POLL_US : SECOND_US);
        if (logged_at_us == 0 || g_get_monotonic_time() - logged_at_us >= MINUTE_US) {
            logged_at_us = g_get_monotonic_time();
            error_prefix(&failure, "this node waits");
            log_error(failure);
        }
    }
    return true;
}

/* At the start, and whenever the catalog has changed. */
static bool agree(Node *node, Error **error)
{
    Agreement *agreement = NULL;
    if (!await_agreement(node, &agreement, error))
        return false;
    if (agreement == NULL)
        return true;
    g_autoptr(Agreement) earlier = node->agreement;
    node->agreement = agreement;
    if (agreement->stale != NULL)
        log_warning("%s", agreement->stale);
    /* The monitor shows the applications that count, which are the file's unless that is stale. */
    if (agreement->stale == NULL && (earlier == NULL || earlier->stale == NULL))
        return true;
    monitor_free(node->monitor);
    node->monitor = monitor_start(agreement->stale ? agreement->config : node->file, error);
    return node->monitor != NULL;
}

/* By itself, glibc gives back only what is free at the end of an arena. */
static void release_free_memory(int64_t *released_at_us)
{
    if (g_get_monotonic_time() - *released_at_us < RELEASE_INTERVAL_US)
        return;
    malloc_trim(0);
    *released_at_us = g_get_monotonic_time();
}

/* `due` says that the group has changed since it was last asked. */
static bool format_may_rise(const Node *node, bool *due)
{
    const Config *config = node->agreement->config;
    if (!*due || config->record_format == RECORD_FORMAT_NEWEST)
        return false;
    g_autoptr(Error) failure = NULL;
    if (agreement_require_upgraded(config, node->kafka, &failure))
        return true;
    if (error_is(failure, CODE_UPGRADE_UNFINISHED)) {
        log_info("%s, so all keep to format %d", failure->message, config->record_format);
        *due = false;
    }
    return false;
}

/* Until shutdown, until the store fails, or until a new agreement is due. */
static bool serve_lanes(const Node *node, Error **error)
{
    g_assert(node->agreement != NULL);
    const Config *file = node->file;
    log_info("serving %s in format %d, with the store %s", file->name, node->agreement->config->record_format,
             file->store);
    g_autoptr(Place) place = place_take(file, node->kafka, error);
    if (place == NULL)
        return false;
    g_autoptr(CatalogWatch) watch = catalog_watch_new(node->agreement, node->kafka);
    g_autoptr(Seats) seats = seats_new(node->agreement, watch, node->kafka, node->store);
    int64_t released_at_us = g_get_monotonic_time();
    bool in_group = true, group_changed = false;
    while (!shutdown_requested(node->shutdown) && !store_has_failed(node->store) &&
           !catalog_watch_has_changed(watch)) {
        in_group = place_poll(place, POLL_US, error);
        if (!in_group)
            break;
        monitor_set_ready(node->monitor, membership_settled(place_membership(place)));
        seats_follow(seats, place_membership(place));
        const char *disagreement;
        if (place_compare_configurations(place, &disagreement)) {
            monitor_set_disagreement(node->monitor,
                                     node->agreement->stale ? node->agreement->stale : disagreement);
            group_changed = true;
        }
        if (format_may_rise(node, &group_changed))
            break;
        release_free_memory(&released_at_us);
    }
    monitor_set_ready(node->monitor, false);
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
    g_auto(Node) node = {.file = config, .kafka = kafka, .shutdown = shutdown_watch(config, kafka)};
    if (kafka_library_shortfall() != NULL)
        log_warning("librdkafka %s: %s", kafka_library_version(), kafka_library_shortfall());
    node.monitor = monitor_start(config, error);
    if (node.monitor == NULL || !kafka_writer_check(kafka, error))
        return false;
    node.store = open_store(config, error);
    if (node.store == NULL || !agree(&node, error))
        return false;
    for (int64_t pause_us = REOPEN_FIRST_US; !shutdown_requested(node.shutdown);) {
        int64_t since_us = g_get_monotonic_time();
        if (!serve_lanes(&node, error))
            return false;
        if (!shutdown_requested(node.shutdown) && store_has_failed(node.store)) {
            log_warning(
                "the store's disk has failed, so this node gives up its lanes until the store opens again");
            if (g_get_monotonic_time() - since_us >= MINUTE_US)
                pause_us = REOPEN_FIRST_US;
            if (!reopen_store(config, node.shutdown, &pause_us, &node.store, error))
                return false;
        }
        if (!agree(&node, error))
            return false;
    }
    log_info("stopped");
    return true;
}
