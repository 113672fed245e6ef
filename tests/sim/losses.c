/* A seed's last act: one of the bridge's own topics is deleted, and everyone carries on as if it were not.
 * Whatever is then delivered must be right, and no LUW may go for want of its destinations. */
#include "actors.h"
#include "checker.h"
#include "command.h"
#include "fake/cluster.h"
#include "nodes.h"
#include "world/dice.h"
#include "world/trace.h"

#define REQUESTS_TOPIC "sim.requests"

static int64_t trimmed_offsets(void)
{
    int64_t offsets = 0;
    for (int lane = 0; lane < plan.lanes; lane++)
        offsets += cluster_partition("sim.delta.item", lane)->start;
    return offsets;
}

static void carry_on(bool requests_are_lost)
{
    int64_t trimmed = requests_are_lost ? trimmed_offsets() : 0;
    if (dice_chance(0.5))
        command_succeeds("setup refresh orders");
    if (dice_chance(0.5))
        command_succeeds("trim orders --keep 1ms");
    if (requests_are_lost && trimmed_offsets() > trimmed)
        violation("lost", "LUWs are trimmed, though nobody knows the destinations any more");
    happened(warehouses_try_state() ? "a right state after a lost topic" : "a refusal after a lost topic");
}

void losses_try(void)
{
    static const char *const topics[] = {"sim.catalog", "sim.state.orders", REQUESTS_TOPIC, "sim.delta.item",
                                         "sim.setup.item"};
    const char *name = topics[dice_between(0, G_N_ELEMENTS(topics) - 1)];
    bool requests_are_lost = g_str_equal(name, REQUESTS_TOPIC);
    bool under_nodes = dice_chance(0.5);
    if (under_nodes) {
        nodes_start();
        thread_sleep(dice_between(0, 10 * SECOND_US));
    }
    trace("%s is deleted", name);
    plan.topic_lost = true;
    cluster_delete_topic(name, dice_chance(0.5));
    carry_on(requests_are_lost);
    if (!under_nodes)
        nodes_start();
    source_post(3, SECOND_US);
    while (source_is_busy())
        thread_sleep(SECOND_US);
    command_succeeds("run orders --timeout 20s");
    carry_on(requests_are_lost);
    nodes_stop();
}
