/* A seed's course: a storm of faults under load, a calm in which all must catch up, and the final count. */
#include <inttypes.h>
#include <stdlib.h>

#include "actors.h"
#include "checker.h"
#include "fake/cluster.h"
#include "nodes.h"
#include "store/temp_folder.h"
#include "world/dice.h"
#include "world/trace.h"
#include "world/weather.h"

#define CATCH_UP_ATTEMPTS 60
#define RETENTION_MS 120000

typedef struct {
    void (*act)(void *);
    void *context;
    int64_t pause_max_us;
} Actor;

static bool storming;
static int actors;

bool storm_lasts(void)
{
    return storming;
}

static void keep_acting(void *context)
{
    g_autofree Actor *actor = context;
    while (storming) {
        for (int64_t left_us = dice_between(0, actor->pause_max_us); storming && left_us > 0;
             left_us -= 10 * SECOND_US)
            thread_sleep(MIN(left_us, 10 * SECOND_US));
        if (storming)
            actor->act(actor->context);
    }
    actors--;
}

void actor_start(void (*act)(void *), void *context, int64_t pause_max_us)
{
    actors++;
    thread_start(process_sheltered(), keep_acting,
                 g_memdup2(&(Actor){act, context, pause_max_us}, sizeof(Actor)));
}

static void observe(const GPtrArray *entries, bool transactional)
{
    deltas_check(entries, transactional);
    for (guint i = 0; i < entries->len; i++) {
        const Message *message = &((const Entry *)entries->pdata[i])->message;
        if (g_str_equal(message->topic, "sim.events"))
            events_check(message);
        else if (g_str_has_prefix(message->topic, "sink."))
            follower_read(message);
        else if (slice_has_prefix(message->key, "claim/") && message->value.size > 0)
            happened("a lane's claim on a document");
    }
}

static void await_source(void)
{
    while (source_is_busy())
        thread_sleep(SECOND_US);
}

static void storm(void)
{
    storming = true;
    source_post(plan.postings, plan.duration_us);
    nemesis_start();
    files_start();
    setups_start();
    operator_start();
    warehouses_start();
    follower_start();
    await_source();
    thread_sleep(dice_between(0, 5 * SECOND_US));
    trace("the storm ends");
    storming = false;
    weather = (Weather){0};
    while (actors > 0)
        thread_sleep(SECOND_US);
    files_catch_up();
}

static void insist(bool (*catch_up)(void), const char *who)
{
    for (int attempt = 1; !catch_up(); attempt++) {
        if (attempt == CATCH_UP_ATTEMPTS)
            violation("no progress", "%s cannot catch up, though the faults have stopped", who);
        thread_sleep(attempt * SECOND_US / 2);
    }
}

/* A bridge that is well loses nothing to retention, whatever its schedule, even if all disks go afterwards.
 */
static void outlast_retention(void)
{
    happened("a retention period with no run asked for");
    int stops = events_stops();
    topic_set(cluster_topic(plan_topic_of(HEAD)), "retention.ms", G_STRINGIFY(RETENTION_MS));
    topic_set(cluster_topic(plan_topic_of(ITEM)), "retention.ms", G_STRINGIFY(RETENTION_MS));
    source_post(3, SECOND_US);
    await_source();
    thread_sleep(RETENTION_MS * MILLISECOND_US);
    nemesis_expire(true);
    for (int node = 0; node < plan.nodes; node++)
        node_kill(node, DISK_LOST);
    insist(operator_catch_up, "a bridge without its disks");
    if (events_stops() > stops)
        violation("lost", "postings or their markers have expired before a lane published them");
}

/* A store that is well keeps what it has staged, though the topic does not. */
static void outlast_topic(void)
{
    happened("a backlog that only a store has");
    int stops = events_stops();
    source_post(3, SECOND_US);
    await_source();
    thread_sleep(MINUTE_US);
    node_kill(0, DISK_KILLED);
    nemesis_expire(true);
    insist(operator_catch_up, "a bridge whose postings have expired");
    if (events_stops() > stops)
        violation("lost", "a store has lost postings that were staged long before");
}

static void simulate(void *folder)
{
    weather = (Weather){0};
    plan_throw(folder);
    deltas_open();
    postings_open();
    events_open();
    cluster_start(observe);
    source_open();
    files_open();
    nodes_start();
    storm();
    insist(operator_catch_up, "the bridge");
    insist(setups_catch_up, "the setup");
    if (!plan.spoiled && !plan.confirmations && dice_chance(0.15))
        outlast_retention();
    else if (!plan.spoiled && !plan.confirmations && plan.nodes == 1 && dice_chance(0.5))
        outlast_topic();
    postings_check_totals();
    nodes_stop();
    insist(warehouses_catch_up, "a warehouse");
    insist(follower_catch_up, "the topic's reader");
    if (dice_chance(0.2))
        operator_diagnose();
    if (plan.mode != UPDATE_UNSERIALIZED && dice_chance(0.25))
        losses_try();
    cluster_stop();
}

static uint64_t run_seed(uint64_t seed, const char *folder, bool aloud)
{
    trace_begin(seed, aloud);
    dice_seed(seed);
    scheduler_run(simulate, (void *)folder);
    cluster_free();
    source_free();
    deltas_free();
    plan_free();
    return trace_digest();
}

static gboolean print_count(void *what, void *count, G_GNUC_UNUSED void *unused)
{
    printf("%12zu  %s\n", GPOINTER_TO_SIZE(count), (const char *)what);
    return false;
}

static bool read_seeds(const char *text, uint64_t *first, uint64_t *last)
{
    g_auto(GStrv) ends = g_strsplit(text ? text : "", "..", 2);
    return ends[0] != NULL && g_ascii_string_to_unsigned(ends[0], 10, 0, INT64_MAX, first, NULL) &&
           g_ascii_string_to_unsigned(ends[1] ? ends[1] : ends[0], 10, *first, INT64_MAX, last, NULL);
}

int main(int argc, char **argv)
{
    g_autofree char *seeds = NULL;
    gboolean aloud = false, twice = false;
    const GOptionEntry entries[] = {
        {"seeds", 0, 0, G_OPTION_ARG_STRING, &seeds, "the seeds to run", "FIRST[..LAST]"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &aloud, "tell all that happens", NULL},
        {"twice", 0, 0, G_OPTION_ARG_NONE, &twice,
         "check that a seed writes the same bytes at the same times again", NULL},
        {0},
    };
    g_autoptr(GOptionContext) options =
        g_option_context_new("- runs the bridge on a fake Kafka, under faults");
    g_option_context_add_main_entries(options, entries, NULL);
    uint64_t first, last;
    if (!g_option_context_parse(options, &argc, &argv, NULL) || argc > 1 ||
        !read_seeds(seeds, &first, &last)) {
        g_autofree char *help = g_option_context_get_help(options, true, NULL);
        fputs(help, stderr);
        return 2;
    }
    g_autoptr(Error) error = NULL;
    TempFolder *folder = temp_folder_new(g_get_tmp_dir(), &error);
    if (folder == NULL) {
        fprintf(stderr, "%s\n", error->message);
        return 2;
    }
    for (uint64_t seed = first; seed <= last; seed++) {
        uint64_t digest = run_seed(seed, folder->path, aloud);
        if (twice && run_seed(seed, folder->path, aloud) != digest)
            violation("not deterministic", "the second run differs");
    }
    disks_close();
    temp_folder_free(folder);
    g_tree_foreach(happenings(), print_count, NULL);
    printf("%" PRIu64 " seeds without a violation\n", last - first + 1);
    return 0;
}
