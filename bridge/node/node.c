#include "node/node.h"

#include <malloc.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "kafka/group.h"
#include "kafka/writer.h"
#include "monitor/monitor.h"
#include "node/identity.h"
#include "node/keeper.h"
#include "node/shutdown.h"
#include "node/worker.h"

#define POLL_US (100 * MILLISECOND_US)
/* Before a store that has failed is opened again. Each failure in a row doubles it, up to a minute. */
#define REOPEN_FIRST_US SECOND_US
/* A node that is displaced more often, each time within a minute of the last, has a twin and gives up. */
#define REJOINS_MAX 3
#define RELEASE_INTERVAL_US (10 * SECOND_US)

/* A lane of the configuration, whether or not this node has it. */
typedef struct {
    LaneOptions lane;
    char *topic; /* whose partition stands for the lane in the group */
    Worker *worker;
    Keeper *keeper; /* of lane 0 only */
} Seat;

static void seat_clear(void *item)
{
    Seat *seat = item;
    g_clear_pointer(&seat->worker, worker_free);
    g_clear_pointer(&seat->keeper, keeper_free);
    g_free(seat->topic);
}

static GArray *seats_new(const Config *config, Kafka *kafka, Store *store, const GPtrArray *versions,
                         int64_t memory_bytes)
{
    GArray *seats = g_array_new(false, false, sizeof(Seat));
    g_array_set_clear_func(seats, seat_clear);
    for (guint i = 0; i < config->applications->len; i++) {
        const Application *application = config->applications->pdata[i];
        for (int32_t number = 0; number < application->lanes; number++) {
            Seat seat = {{config, application, number, kafka, store, NULL, 0, versions->pdata[i]},
                         topic_commands(config, application),
                         NULL,
                         number == 0 ? keeper_start(config, application, kafka) : NULL};
            g_array_append_val(seats, seat);
        }
    }
    for (guint i = 0; i < seats->len; i++)
        g_array_index(seats, Seat, i).lane.memory_bytes = memory_bytes / seats->len;
    return seats;
}

/* A lane that is revoked works on until the rebalance is over: it usually comes back, and fencing keeps it
 * safe. */
static void follow_assignment(Seat *seat, const Membership *membership)
{
    bool assigned = membership_has(membership, seat->topic, seat->lane.number);
    if (seat->keeper != NULL)
        keeper_set_on_duty(seat->keeper, assigned);
    if (seat->worker != NULL && worker_finished(seat->worker)) {
        g_clear_pointer(&seat->worker, worker_free);
        log_info("%s lane %d has moved to another node", seat->lane.application->name, seat->lane.number);
    }
    if (seat->worker == NULL) {
        seat->worker = assigned ? worker_start(seat->lane) : NULL;
        return;
    }
    worker_set_assigned(seat->worker, assigned);
    if (!assigned && membership_settled(membership))
        worker_dismiss(seat->worker);
}

static Membership *join(const Config *config, Kafka *kafka, const GArray *seats, Error **error)
{
    g_autoptr(GPtrArray) topics = g_ptr_array_new();
    for (guint i = 0; i < seats->len; i++) {
        const Seat *seat = &g_array_index(seats, Seat, i);
        if (seat->lane.number == 0)
            g_ptr_array_add(topics, seat->topic);
    }
    g_ptr_array_add(topics, NULL);
    g_autofree char *group = group_of_nodes(config);
    g_autofree char *instance = node_instance(config);
    g_autofree char *member = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    return membership_join(kafka, &(MembershipOptions){group, instance, member, (const char **)topics->pdata},
                           error);
}

typedef struct {
    int in_a_row;
    int64_t at_us;
} Rejoins;

/* Kafka may give a node's place to the process that had it before: when that one's request comes late, or a
 * new coordinator has not heard of the change. True if the node should take its place back. */
static bool may_rejoin(Rejoins *rejoins, const Error *failure)
{
    int64_t now_us = g_get_monotonic_time();
    *rejoins = (Rejoins){now_us - rejoins->at_us < MINUTE_US ? rejoins->in_a_row + 1 : 1, now_us};
    if (failure->kind != ERROR_FENCED || rejoins->in_a_row > REJOINS_MAX)
        return false;
    log_warning("%s; this node joins again", failure->message);
    return true;
}

static bool rejoin(const Config *config, Kafka *kafka, const GArray *seats, Membership **membership,
                   Error **error)
{
    membership_leave(*membership);
    *membership = join(config, kafka, seats, error);
    return *membership != NULL;
}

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

/* False if it could not tell. `known` is what it found last. */
static bool compare_configurations(const Config *config, Kafka *kafka, Monitor *monitor, char **known)
{
    g_autofree char *problem = NULL;
    if (!node_find_disagreement(config, kafka, &problem, NULL))
        return false;
    if (problem != NULL && g_strcmp0(problem, *known) != 0)
        log_warning("%s", problem);
    else if (problem == NULL && *known != NULL)
        log_info("all nodes have the same configuration again");
    monitor_set_disagreement(monitor, problem);
    g_free(*known);
    *known = g_steal_pointer(&problem);
    return true;
}

/* Short-lived threads take glibc's arenas in turn, and each arena would keep the most that it ever held. */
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
    g_autoptr(GArray) seats = seats_new(config, kafka, store, versions, config->memory_bytes / 4);
    log_info("serving %s, with the store %s", config->name, config->store);
    g_autoptr(Membership) membership = join(config, kafka, seats, error);
    bool healthy = membership != NULL;
    g_autofree char *disagreement = NULL;
    int64_t compared = 0; /* the rebalance after which that was found */
    int64_t released_at_us = g_get_monotonic_time();
    Rejoins rejoins = {0};
    while (healthy && !shutdown_requested(shutdown) && !store_has_failed(store)) {
        g_autoptr(Error) failure = NULL;
        if (!membership_poll(membership, POLL_US, &failure)) {
            error_prefix(&failure, "the group of nodes");
            healthy = may_rejoin(&rejoins, failure) ? rejoin(config, kafka, seats, &membership, error)
                                                    : error_pass(error, &failure);
            compared = 0;
            continue;
        }
        monitor_set_ready(monitor, membership_settled(membership));
        for (guint i = 0; i < seats->len; i++)
            follow_assignment(&g_array_index(seats, Seat, i), membership);
        if (membership_settled(membership) && compared != membership_rebalances(membership) &&
            compare_configurations(config, kafka, monitor, &disagreement))
            compared = membership_rebalances(membership);
        release_free_memory(&released_at_us);
    }
    monitor_set_ready(monitor, false);
    for (guint i = 0; i < seats->len; i++) {
        if (g_array_index(seats, Seat, i).worker != NULL)
            worker_dismiss(g_array_index(seats, Seat, i).worker);
    }
    /* The lanes end before the group hears of it, so that no successor has to fence a batch. */
    g_array_set_size(seats, 0);
    return healthy;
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
