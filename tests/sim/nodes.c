#include "nodes.h"

#include "actors.h"
#include "base/limits.h"
#include "lane/lane.h"
#include "plan.h"
#include "world/dice.h"
#include "world/trace.h"

#define POLL_MAX_US (2 * SECOND_US)
#define NAP_MAX_US (3 * SECOND_US)
#define SESSION_TIMEOUT_US (10 * SECOND_US)
#define NOBODY (-1)

typedef struct {
    LaneOptions options;
    Thread *thread; /* NULL until it runs */
    bool working;
    bool assigned;
    bool dismissed;
} Seat;

typedef struct {
    Disk *disk;
    DiskFate fate; /* at its next death */
    Process *process;
    bool stopping;
    int64_t heard_at_us; /* by the group */
    Seat seats[SIM_LANES_MAX];
} Node;

static struct {
    bool running;
    int keepers;
    Node all[NODES_MAX];
    int owners[SIM_LANES_MAX];
} nodes;

static void drive(void *context)
{
    Seat *seat = context;
    seat->thread = thread_current();
    Lane *lane = lane_new(&seat->options);
    while (!seat->dismissed && !process_current()->dead) {
        if (lane_step(lane, g_get_real_time(), seat->assigned))
            thread_sleep(dice_between(10, 500));
        else
            thread_nap(dice_between(100 * MILLISECOND_US, NAP_MAX_US));
    }
    if (!process_current()->dead)
        lane_finish(lane, g_get_real_time());
    lane_free(lane);
    *seat = (Seat){.options = seat->options};
}

static void dismiss(Seat *seat)
{
    seat->dismissed = seat->working;
    if (seat->thread != NULL)
        thread_wake(seat->thread);
}

static void poll_group(int number, int lanes)
{
    Node *node = &nodes.all[number];
    node->heard_at_us = clock_now();
    for (int lane = 0; lane < lanes; lane++) {
        int *owner = &nodes.owners[lane];
        if (*owner == NOBODY || clock_now() - nodes.all[*owner].heard_at_us > SESSION_TIMEOUT_US) {
            trace("gets lane %d", lane);
            *owner = number;
        }
        Seat *seat = &node->seats[lane];
        /* A lane that is revoked works on until the rebalance is over. */
        if (*owner != number && !seat->assigned)
            dismiss(seat);
        seat->assigned = *owner == number;
        if (seat->assigned && !seat->working) {
            seat->working = true;
            thread_start(node->process, drive, seat);
        }
    }
}

static bool has_changed(CatalogWatch *const *watches, int lanes)
{
    for (int lane = 0; lane < lanes; lane++) {
        if (catalog_watch_has_changed(watches[lane]))
            return true;
    }
    return false;
}

/* Each lane has a watch of its own, since a coroutine must not wait for a lock. */
static void serve_lanes(Node *node, const Agreement *agreement, Kafka *kafka)
{
    const Application *application = agreement->config->applications->pdata[0];
    CatalogWatch *watches[SIM_LANES_MAX];
    for (int lane = 0; lane < application->lanes; lane++) {
        watches[lane] = catalog_watch_new(agreement, kafka);
        node->seats[lane] = (Seat){.options = {.config = agreement->config,
                                               .application = application,
                                               .number = lane,
                                               .kafka = kafka,
                                               .store = disk_store(node->disk),
                                               .memory_bytes = 16 * MIB,
                                               .versions = agreement->versions->pdata[0],
                                               .watch = watches[lane]}};
    }
    while (nodes.running && !node->stopping && !node->process->dead &&
           !has_changed(watches, application->lanes)) {
        poll_group((int)(node - nodes.all), application->lanes);
        thread_sleep(dice_between(100 * MILLISECOND_US, POLL_MAX_US));
    }
    for (int lane = 0; lane < application->lanes; lane++)
        dismiss(&node->seats[lane]);
    while (node->process->threads > 1)
        thread_sleep(200 * MILLISECOND_US);
    for (int lane = 0; lane < application->lanes; lane++)
        catalog_watch_free(watches[lane]);
}

static void serve(void *context)
{
    Node *node = context;
    const Config *file = files_pick(false);
    g_autoptr(Kafka) kafka = kafka_new(file->kafka, NULL);
    while (nodes.running && !node->stopping && !node->process->dead) {
        g_autoptr(Error) error = NULL;
        g_autoptr(Agreement) agreement = agreement_for_node(file, kafka, &error);
        if (agreement == NULL) {
            trace("cannot start: %s", error->message);
            return;
        }
        serve_lanes(node, agreement, kafka);
    }
}

static void keep_running(void *context)
{
    Node *node = context;
    while (nodes.running) {
        node->process = process_new("node");
        node->process->skew_us = dice_between(-SECOND_US, SECOND_US);
        node->stopping = false;
        node->fate = DISK_KILLED;
        trace("starts %s, on disk %d", node->process->name, (int)(node - nodes.all));
        thread_start(node->process, serve, node);
        while (node->process->threads > 0)
            thread_sleep(SECOND_US);
        disk_suffer(node->disk, node->process->dead ? node->fate : DISK_KEPT);
        node->process = NULL;
        thread_sleep(dice_skewed(10 * MILLISECOND_US, 20 * SECOND_US));
    }
    nodes.keepers--;
}

void nodes_start(void)
{
    memset(&nodes, 0, sizeof nodes);
    nodes.running = true;
    for (int lane = 0; lane < SIM_LANES_MAX; lane++)
        nodes.owners[lane] = NOBODY;
    for (; nodes.keepers < plan.nodes; nodes.keepers++) {
        nodes.all[nodes.keepers].disk = disk_take(nodes.keepers);
        thread_start(process_sheltered(), keep_running, &nodes.all[nodes.keepers]);
    }
}

void nodes_stop(void)
{
    nodes.running = false;
    while (nodes.keepers > 0)
        thread_sleep(SECOND_US);
}

Process *node_process(int node)
{
    return nodes.all[node].process;
}

Disk *node_disk(int node)
{
    return nodes.all[node].disk;
}

void node_restart(int node)
{
    nodes.all[node].stopping = true;
}

void node_kill(int node, DiskFate fate)
{
    if (nodes.all[node].process == NULL) {
        disk_suffer(nodes.all[node].disk, fate);
        return;
    }
    trace("kills %s", nodes.all[node].process->name);
    nodes.all[node].process->dead = true;
    nodes.all[node].fate = fate;
}

void nodes_rebalance(void)
{
    int lane = (int)dice_between(0, plan.lanes - 1);
    nodes.owners[lane] = (int)dice_between(0, plan.nodes - 1);
}
