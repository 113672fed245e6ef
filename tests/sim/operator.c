/* Does what the manual tells an operator to, at any moment. */
#include "actors.h"
#include "checker.h"
#include "command.h"
#include "fake/cluster.h"
#include "messages.h"
#include "nodes.h"
#include "world/dice.h"
#include "world/trace.h"

#define TIMEOUT "--timeout 20s"

static int wanted_lanes; /* 0 unless a `lanes set` may be half done */

/* Those before it are sent too. */
static int last_sent_posting(void)
{
    guint count = 0;
    while (count < source_postings()->len && ((const Posting *)source_postings()->pdata[count])->sent)
        count++;
    return (int)count;
}

/* True if it left nothing held. */
static bool run(void)
{
    int last = last_sent_posting();
    g_auto(Outcome) outcome = command("run orders " TIMEOUT);
    if (outcome.error != NULL && outcome.error->kind == ERROR_INCONSISTENT)
        command_succeeds("lanes accept orders " TIMEOUT);
    if (outcome.error != NULL || json_integer_value(json_object_get(outcome.output, "held")) > 0)
        return false;
    const Posting *owed = postings_first_owed(last);
    if (owed != NULL)
        violation("lost", "a run has ended without posting %d, and nothing is held", owed->number);
    return true;
}

static void start_run(G_GNUC_UNUSED void *unused)
{
    run();
}

static void replace(const Sent *sent, int slot, const char *document)
{
    g_autofree char *mended = message_value(sent->posting, slot, false), *path = plan_path("mended.json");
    plan_write("mended.json", mended);
    sent->posting->may_flow = true;
    if (command_succeeds("held replace orders %s --document %s --offsets %d:%d " TIMEOUT, path, document,
                         sent->message->partition, (int)sent->message->offset))
        happened("a held posting that is replaced");
}

static void settle_one(const json_t *held)
{
    const char *state = member_text(held, "state"), *document = member_text(held, "document");
    int32_t partition = (int32_t)json_integer_value(json_object_get(held, "partition"));
    int offset = (int)json_integer_value(json_object_get(held, "offset"));
    Table table = strstr(document, "\"item\":0") != NULL ? HEAD : ITEM;
    const Sent *sent = source_sent_at(plan_topic_of(table), partition, offset);
    if (g_strv_contains((const char *[]){"document_in_other_lane", "posting_overtaken", NULL},
                        member_text(held, "code")))
        violation("false alarm", "a document that keeps to one partition is held: %s",
                  member_text(held, "reason"));
    if (g_str_equal(state, "rejected")) {
        if (sent == NULL || sent->posting->spoiled_slot < 0)
            violation("false alarm", "a good posting is rejected: %s", member_text(held, "reason"));
        replace(sent, sent->posting->spoiled_slot, document);
    } else if (g_str_equal(state, "failed") || g_str_equal(state, "overdue")) {
        sent->posting->may_flow = true;
        if (command_succeeds("held retry orders --offsets %d:%d " TIMEOUT, partition, offset))
            happened("a held posting that is retried");
    }
}

static void settle_held(G_GNUC_UNUSED void *unused)
{
    g_auto(Outcome) listed = command("held list orders");
    const json_t *all = json_object_get(listed.output, "held");
    for (size_t i = 0; i < json_array_size(all); i++)
        settle_one(json_array_get(all, i));
}

static void trim(G_GNUC_UNUSED void *unused)
{
    if (plan.mode != UPDATE_UNSERIALIZED && setups_are_ready() && dice_chance(0.6))
        command_succeeds("setup refresh orders");
    g_auto(Outcome) outcome = command("trim orders --keep 1ms");
    const json_t *results = json_object_get(outcome.output, "datasources");
    if (json_integer_value(json_object_get(json_array_get(results, 0), "luws")) > 0)
        happened("a trim that deletes LUWs");
}

static void restart_with(int lanes)
{
    plan.lanes = lanes;
    plan_configure();
    for (int node = 0; node < plan.nodes; node++)
        node_restart(node);
}

/* It is run again after any failure but a plain refusal, which leaves the lanes at work. */
static void add_lanes(void)
{
    g_auto(Outcome) outcome =
        command("lanes set orders %d --partitioner %s", wanted_lanes, plan.crc32 ? "last" : "murmur2");
    if (outcome.error == NULL) {
        happened("more lanes");
        restart_with(wanted_lanes);
        wanted_lanes = 0;
    } else if (outcome_is_refusal(&outcome) && strstr(outcome.error->message, "may stay parked") == NULL) {
        /* An earlier attempt that seemed to fail may have added them. */
        const Topic *journals = cluster_topic("sim.state.orders");
        if (journals != NULL && (int)journals->partitions->len != plan.lanes)
            restart_with((int)journals->partitions->len);
        wanted_lanes = 0;
    }
}

static void grow(G_GNUC_UNUSED void *unused)
{
    if (wanted_lanes == 0 && plan.lanes < plan.partitions &&
        (plan.input != INPUT_DEBEZIUM || setups_are_ready()))
        wanted_lanes = (int)dice_between(plan.lanes + 1, plan.partitions);
    /* The catalog's first entry shows that a node has made all topics. */
    const Partition *catalog = cluster_partition("sim.catalog", 0);
    if (wanted_lanes > plan.lanes && catalog != NULL && catalog->end > 0 && dice_chance(0.4)) {
        happened("nodes that are given more lanes before `lanes set`");
        restart_with(wanted_lanes);
    }
    if (wanted_lanes > 0)
        add_lanes();
}

/* Nodes take it up one by one, whenever they next start. */
static void change_mode(G_GNUC_UNUSED void *unused)
{
    happened("a change of the update mode");
    plan.mode = (UpdateMode[]){UPDATE_QUEUED, UPDATE_DIRECT, UPDATE_SERIALIZED}[dice_between(0, 2)];
    plan_configure();
    node_restart((int)dice_between(0, plan.nodes - 1));
}

static void diagnose(G_GNUC_UNUSED void *unused)
{
    g_auto(Outcome) outcome = command("diagnose %s", table_names[dice_between(HEAD, ITEM)]);
    g_autofree char *findings = json_dumps(json_object_get(outcome.output, "findings"), 0);
    if (outcome.error != NULL && outcome.error->kind == ERROR_INCONSISTENT)
        violation("false alarm", "%s: %s", outcome.error->message, findings ? findings : "");
}

void operator_start(void)
{
    wanted_lanes = 0;
    actor_start(start_run, NULL, plan.duration_us / (plan.schedule_seconds > 0 ? 1 : 4));
    if (plan.spoiled || plan.confirmations)
        actor_start(settle_held, NULL, plan.duration_us / 2);
    if (dice_chance(0.6))
        actor_start(trim, NULL, plan.duration_us / 4);
    if (plan.grows)
        actor_start(grow, NULL, plan.duration_us);
    if (plan.mode != UPDATE_UNSERIALIZED && !plan.confirmations && dice_chance(0.15))
        actor_start(change_mode, NULL, plan.duration_us);
}

bool operator_catch_up(void)
{
    if (wanted_lanes > 0)
        add_lanes();
    if (run())
        return true;
    settle_held(NULL);
    return false;
}

void operator_diagnose(void)
{
    if (!plan.lossy)
        diagnose(NULL);
}
