/* Two callers race to deliver to one topic. Its reader must see each row once and in order. */
#include <inttypes.h>

#include "actors.h"
#include "checker.h"
#include "command.h"
#include "fake/cluster.h"
#include "world/dice.h"
#include "world/trace.h"

#define REQUEST "request orders --destination follower --topic sink.{datasource}"

static struct {
    bool wanted;
    bool initialised;
    Books books;
} follower;

void follower_read(const Message *message)
{
    Line line = line_of_json(message->value);
    Row held = follower.books.orders[line.document].slots[line.slot];
    bool fits =
        line.mode == MODE_NEW ? held.stamp == 0 : !line_retracts(&line) || held.stamp == line.row.stamp;
    if (!fits && plan_adds_up() && !plan_overtakes())
        violation("misordered", "the topic gets %s of row %d/%d as of posting %" PRId64 ", and has %" PRId64,
                  record_mode_name(line.mode), line.document, line.slot, line.row.stamp, held.stamp);
    books_enter(&follower.books, &line);
}

static bool initialise(void)
{
    g_auto(Outcome) outcome =
        plan.mode == UPDATE_UNSERIALIZED
            ? command("request orders --destination follower --mode init-no-data --from earliest")
            : command(REQUEST " --mode init");
    /* A killed init cannot go on under a newer setup. The topic is emptied only when no rival writes to it.
     */
    if (!storm_lasts() && outcome_is_refusal(&outcome) && outcome.error->hint != NULL &&
        g_str_has_prefix(outcome.error->hint, "the killed init cannot go on") &&
        command_succeeds("fail %s", member_text(outcome.output, "id")))
        follower.books = (Books){0};
    return outcome.error == NULL ||
           (outcome_is_refusal(&outcome) && strstr(outcome.error->message, "overlaps this one") != NULL &&
            command_succeeds(REQUEST));
}

static bool deliver(void)
{
    if (!follower.initialised && setups_are_ready() && initialise())
        follower.initialised = true;
    return follower.initialised && command_succeeds(REQUEST);
}

static void act(G_GNUC_UNUSED void *unused)
{
    if (deliver())
        happened("a delta to a topic");
}

void follower_start(void)
{
    memset(&follower, 0, sizeof follower);
    follower.wanted = dice_chance(0.35);
    if (!follower.wanted)
        return;
    cluster_create_topic("sink.head", 1);
    cluster_create_topic("sink.item", 1);
    actor_start(act, NULL, plan.duration_us / 2);
    actor_start(act, NULL, plan.duration_us / 2);
}

bool follower_catch_up(void)
{
    if (!follower.wanted)
        return true;
    if (!deliver())
        return false;
    Cut end = deltas_cut();
    Books truth = deltas_books_at(&end);
    books_compare(&follower.books, &truth, "the topic's reader");
    return true;
}
