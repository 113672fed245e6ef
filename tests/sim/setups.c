/* Exports the source while postings go on, and loads that as a setup. */
#include "actors.h"
#include "command.h"
#include "messages.h"
#include "world/dice.h"
#include "world/scheduler.h"
#include "world/trace.h"

static struct {
    enum {
        NOT_BEGUN,
        BEGUN,
        HEADS_LOADED,
        ITEMS_LOADED,
    } stage;
    bool ready;
} setups;

static bool begin(void)
{
    g_auto(Outcome) outcome = command("setup begin orders");
    /* A begin that seemed to fail may have taken effect. */
    if (outcome_is_refusal(&outcome))
        command_succeeds("setup delete orders --unfinished");
    return outcome.error == NULL;
}

/* Debezium's events may still be on their way when the export is done; `finish` must not come before them. */
static void await_outbox(void)
{
    if (plan.input == INPUT_DEBEZIUM)
        thread_sleep(2 * (SLOTS + 1) * SECOND_US);
}

static bool load(Table table)
{
    g_autoptr(GString) export = g_string_new(NULL);
    for (int document = 0; document < plan.documents; document++) {
        for (int slot = 0; slot < SLOTS; slot++) {
            Row row = source_order(document)->slots[slot];
            if (table_of(slot) == table && row.stamp != 0)
                message_put_row(export, document, slot, row);
        }
        thread_sleep(dice_skewed(MILLISECOND_US, SECOND_US));
    }
    await_outbox();
    plan_write("export.jsonl", export->str);
    g_autofree char *path = plan_path("export.jsonl");
    return command_succeeds("setup load %s %s", table_names[table], path);
}

static void advance(G_GNUC_UNUSED void *unused)
{
    if (setups.stage == NOT_BEGUN && setups.ready && plan.input == INPUT_DEBEZIUM && plan.grows)
        return;
    if (setups.stage == NOT_BEGUN && (!setups.ready || dice_chance(0.3)) && begin())
        setups.stage = BEGUN;
    if (setups.stage == BEGUN && load(HEAD))
        setups.stage = HEADS_LOADED;
    if (setups.stage == HEADS_LOADED && load(ITEM))
        setups.stage = ITEMS_LOADED;
    if (setups.stage == ITEMS_LOADED && command_succeeds("setup finish orders --timeout 20s")) {
        happened("a finished setup");
        setups.stage = NOT_BEGUN;
        setups.ready = true;
    }
}

void setups_start(void)
{
    setups.stage = NOT_BEGUN;
    setups.ready = !plan.legacy;
    if (plan.legacy)
        actor_start(advance, NULL, plan.duration_us / 8);
}

bool setups_are_ready(void)
{
    return setups.ready;
}

bool setups_catch_up(void)
{
    if (!setups.ready)
        advance(NULL);
    return setups.ready;
}
