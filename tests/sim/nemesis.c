/* Each seed has its own few kinds of fault, so that one kind does not always hide what another would show. */
#include "actors.h"
#include "checker.h"
#include "fake/cluster.h"
#include "nodes.h"
#include "world/dice.h"
#include "world/trace.h"
#include "world/weather.h"

static int any_node(void)
{
    return (int)dice_between(0, plan.nodes - 1);
}

static void kill_node(G_GNUC_UNUSED void *unused)
{
    happened("a killed node");
    int node = any_node();
    node_kill(node, (DiskFate)dice_between(DISK_KILLED, DISK_LOST));
}

static void restart_node(G_GNUC_UNUSED void *unused)
{
    happened("a restarted node");
    node_restart(any_node());
}

static void freeze_node(G_GNUC_UNUSED void *unused)
{
    Process *process = node_process(any_node());
    if (process == NULL)
        return;
    happened("a frozen node");
    process->frozen_until_us = clock_now() + dice_between(1, 70) * SECOND_US;
}

static void rebalance(G_GNUC_UNUSED void *unused)
{
    happened("a rebalance");
    nodes_rebalance();
}

static void cut_off_kafka(G_GNUC_UNUSED void *unused)
{
    happened("an outage of Kafka");
    weather.outage_until_us = clock_now() + dice_skewed(SECOND_US, 80 * SECOND_US);
}

static void fill_disk(G_GNUC_UNUSED void *unused)
{
    happened("a full disk");
    Disk *disk = node_disk(any_node());
    disk_fill_until(disk, clock_now() + dice_between(1, 20) * SECOND_US);
}

/* One node may be away from a lane for longer than Kafka keeps tombstones. */
static void skip_time(G_GNUC_UNUSED void *unused)
{
    happened("hours that pass at once");
    clock_skip(dice_between(1, 40) * HOUR_US);
}

static void expire_partition(Partition *partition, bool everything)
{
    int64_t end = partition_stable_end(partition);
    const GArray *all = source_sent();
    for (guint i = 0; !everything && !plan.lossy && i < all->len; i++) {
        const Sent *sent = &g_array_index(all, Sent, i);
        if (sent->message->topic == partition->topic->name && sent->message->partition == partition->number &&
            !postings_is_settled(sent))
            end = MIN(end, sent->message->offset);
    }
    if (end <= partition->start)
        return;
    partition_delete_before(partition,
                            everything || dice_chance(0.5) ? end : dice_between(partition->start, end));
    trace("%s/%d starts at %d", partition->topic->name, partition->number, (int)partition->start);
    happened("an expiry of postings");
}

void nemesis_expire(bool everything)
{
    for (Table table = HEAD; table < TABLES; table++) {
        for (int32_t partition = 0; partition < plan.partitions; partition++)
            expire_partition(cluster_partition(plan_topic_of(table), partition), everything);
    }
}

/* A lane takes a topic as it first finds it, so what expires before that is nobody's loss. */
static void expire(G_GNUC_UNUSED void *unused)
{
    Cut cut = deltas_cut();
    for (int lane = 0; lane < plan.lanes; lane++) {
        if (cut.luws[HEAD][lane] + cut.luws[ITEM][lane] == 0)
            return;
    }
    nemesis_expire(false);
}

static double perhaps(int64_t most_per_million)
{
    return dice_chance(0.5) ? (double)dice_skewed(most_per_million / 16, most_per_million) / 1e6 : 0;
}

void nemesis_start(void)
{
    weather = (Weather){0};
    weather.crash = perhaps(2000);
    weather.freeze = perhaps(1000);
    weather.lost_call = perhaps(4000);
    weather.late_commit = perhaps(20000);
    weather.failed_write = perhaps(5000);
    weather.latency_max_us = dice_skewed(MILLISECOND_US, 200 * MILLISECOND_US);
    weather.marker_delay_max_us = dice_skewed(MILLISECOND_US, SECOND_US);
    void (*const faults[])(void *) = {kill_node, kill_node, restart_node, freeze_node,
                                      rebalance, fill_disk, cut_off_kafka};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (dice_chance(0.5))
            actor_start(faults[i], NULL,
                        faults[i] == cut_off_kafka ? 2 * plan.duration_us : plan.duration_us / 2);
    }
    if (plan.time_skips)
        actor_start(skip_time, NULL, plan.duration_us / 2);
    if (plan.lossy || dice_chance(0.4))
        actor_start(expire, NULL, plan.duration_us / 4);
}
