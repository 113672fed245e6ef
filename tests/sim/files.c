/* An operator's configuration files: earlier ones stay at hand, and the application changes while it runs.
 * The checker knows nothing of this, since no file may change what is published or loaded. */
#include "actors.h"
#include "command.h"
#include "journal/agreement.h"
#include "nodes.h"
#include "plan.h"
#include "world/dice.h"
#include "world/trace.h"

void files_open(void)
{
    if (!plan.stale_files)
        return;
    g_autoptr(Kafka) kafka = kafka_new(plan.config->kafka, NULL);
    for (FileKind kind = 0; kind <= FILE_NEWEST; kind++) {
        g_autoptr(Error) error = NULL;
        g_autoptr(Agreement) agreement = agreement_for_node(plan.files[kind], kafka, &error);
        if (agreement == NULL)
            violation("false alarm", "a compatible change is refused: %s", error->message);
    }
}

const Config *files_pick(bool needs_items)
{
    if (!plan.stale_files || !storm_lasts() || dice_chance(0.6))
        return plan.config;
    happened("a node or command with a stale file");
    return plan
        .files[dice_between(needs_items ? FILE_WITHOUT_STAMP : FILE_WITHOUT_ITEMS, FILE_WITHOUT_STAMP)];
}

static void revise(G_GNUC_UNUSED void *unused)
{
    if (plan.revision == REVISIONS_MAX)
        return;
    happened("a change that running nodes follow");
    plan.revision++;
    plan_configure();
    node_restart((int)dice_between(0, plan.nodes - 1));
}

static void use_other_key(G_GNUC_UNUSED void *unused)
{
    static const char *const calls[] = {"setup refresh orders", "trim orders --keep 1ms"};
    const char *call = calls[dice_between(0, G_N_ELEMENTS(calls) - 1)];
    happened("a command with another key");
    if (outcome_is_success(command_with(plan.files[FILE_WITH_OTHER_KEY], call)))
        violation("wrong state", "`deltaq %s` goes on with another key", call);
}

void files_start(void)
{
    if (!plan.stale_files)
        return;
    actor_start(revise, NULL, plan.duration_us);
    actor_start(use_other_key, NULL, plan.duration_us);
}

void files_catch_up(void)
{
    if (plan.revision > 0)
        node_restart(0);
}
