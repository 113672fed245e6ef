#include <inttypes.h>

#include "cli/held_choice.h"
#include "cli/table.h"
#include "cli/tree.h"
#include "journal/call.h"
#include "lane/held_identity.h"
#include "lane/held_list.h"
#include "lane/overtaking.h"
#include "source/posting_file.h"

/* One call of a `held` command. */
typedef struct {
    Invocation *call;
    const Bridge *bridge;
    const Application *application;
    GPtrArray *checkpoints;
    HeldFilter filter;
    Table *table; /* NULL if the postings are printed as JSON */
    int64_t printed;
} Visit;

static void visit_clear(Visit *visit)
{
    g_clear_pointer(&visit->checkpoints, g_ptr_array_unref);
    held_filter_clear(&visit->filter);
    g_clear_pointer(&visit->table, table_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Visit, visit_clear)

static bool visit_open(Visit *visit, Invocation *call, bool must_choose, Error **error)
{
    visit->call = call;
    visit->application = invocation_application(call, error);
    if (visit->application == NULL || !held_choice(call, must_choose, &visit->filter, error))
        return false;
    visit->bridge = invocation_bridge(call, error);
    visit->checkpoints = visit->bridge ? checkpoint_read_all(visit->bridge, visit->application, error) : NULL;
    return visit->checkpoints != NULL;
}

static const Checkpoint *checkpoint_of(const Visit *visit, int32_t lane)
{
    return visit->checkpoints->pdata[lane];
}

static void print_posting(Visit *visit, const json_t *posting)
{
    if (visit->table != NULL) {
        table_add_members(visit->table, posting, "document", "partition", "offset", "state", "held_at",
                          "code", "reason", NULL);
    } else if (invocation_json(visit->call)) {
        fputs(visit->printed > 0 ? "," : "", stdout);
        json_dumpf(posting, stdout, JSON_COMPACT);
    } else {
        json_dumpf(posting, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    visit->printed++;
}

/* `action` is NULL, or leaves out those that it would not apply to. */
static bool print_lane(Visit *visit, int32_t lane, bool contents, const SettleAction *action, Error **error)
{
    if (checkpoint_of(visit, lane)->status.held == 0)
        return true;
    g_autoptr(HeldList) list =
        held_list_read(visit->bridge, visit->application, lane, &visit->filter, contents, error);
    for (HeldPosting posting; list != NULL && held_list_next(list, &posting);) {
        if (action == NULL || held_filter_settles(&visit->filter, *action, &posting)) {
            g_autoptr(json_t) object = held_list_json(list, &posting);
            print_posting(visit, object);
        }
    }
    return list != NULL;
}

static bool print_all(Visit *visit, bool contents, const SettleAction *action, Error **error)
{
    bool json = invocation_json(visit->call), printed = true;
    if (json) {
        invocation_stream_json(visit->call);
        printf("{\"application\":\"%s\",%s\"held\":[", visit->application->name,
               action ? "\"dry_run\":true," : "");
    } else if (!contents) {
        visit->table =
            table_new("DOCUMENT", ">PARTITION", ">OFFSET", "STATE", "HELD AT", "CODE", "REASON", NULL);
    }
    for (int32_t lane = 0; printed && lane < (int32_t)visit->checkpoints->len; lane++)
        printed = print_lane(visit, lane, contents, action, error);
    if (json)
        printf("],\"postings\":%" PRId64 "}\n", visit->printed);
    else if (visit->table != NULL)
        table_print(visit->table, stdout);
    return printed;
}

static bool list(Invocation *call, Error **error)
{
    g_auto(Visit) visit = {0};
    return visit_open(&visit, call, false, error) && print_all(&visit, false, NULL, error);
}

static bool show(Invocation *call, Error **error)
{
    g_auto(Visit) visit = {0};
    return visit_open(&visit, call, true, error) && print_all(&visit, true, NULL, error);
}

/* For each lane, how many postings the action applies to. The caller frees it. */
static int64_t *count_chosen(const Visit *visit, SettleAction action, int64_t *total, Error **error)
{
    g_autofree int64_t *counts = g_new0(int64_t, visit->checkpoints->len);
    *total = 0;
    for (int32_t lane = 0; lane < (int32_t)visit->checkpoints->len; lane++) {
        if (checkpoint_of(visit, lane)->status.held == 0)
            continue;
        g_autoptr(HeldList) held =
            held_list_read(visit->bridge, visit->application, lane, &visit->filter, false, error);
        if (held == NULL)
            return NULL;
        for (HeldPosting posting; held_list_next(held, &posting);)
            counts[lane] += held_filter_settles(&visit->filter, action, &posting);
        *total += counts[lane];
    }
    return g_steal_pointer(&counts);
}

static bool sums_images(const Application *application)
{
    for (guint i = 0; i < application->datasources->len; i++) {
        if (datasource_trusts_before_images(application->datasources->pdata[i]))
            return true;
    }
    return false;
}

static bool check_allowed(const Visit *visit, SettleAction action, int64_t chosen, Error **error)
{
    if (action == SETTLE_REPLACE && chosen != 1) {
        error_raise(error, ERROR_REFUSED, "not_one_posting",
                    "`replace` takes exactly one posting, and that chooses {chosen}",
                    fact_number("chosen", chosen));
        return error_hint(error, "name it with --offsets; `deltaq held list %s` shows them",
                          visit->application->name);
    }
    if (action == SETTLE_RETRY)
        return overtaking_check_retry(visit->bridge, visit->application, visit->checkpoints, &visit->filter,
                                      error);
    if (action == SETTLE_DISCARD && sums_images(visit->application) &&
        !invocation_flag(visit->call, "force")) {
        error_raise(error, ERROR_REFUSED, "discard_breaks_sums",
                    "the document's next posting starts from the discarded one's result, so sums would be "
                    "wrong for good");
        return error_hint(
            error, "mend it with `deltaq held replace`; or add --force, and load a new setup afterwards");
    }
    return true;
}

static bool check_replacement(const Visit *visit, int32_t lane, Slice replacement, Error **error)
{
    g_autoptr(HeldList) held =
        held_list_read(visit->bridge, visit->application, lane, &visit->filter, true, error);
    for (HeldPosting posting; held != NULL && held_list_next(held, &posting);) {
        if (held_filter_settles(&visit->filter, SETTLE_REPLACE, &posting))
            return held_check_replacement(visit->application, &posting, replacement, error);
    }
    return held != NULL;
}

typedef struct {
    json_int_t postings;
    json_int_t still_held;
    json_int_t held;
} Outcome;

static bool settle_lane(const Visit *visit, int32_t lane, LaneCommand *command, Outcome *outcome,
                        Error **error)
{
    const Bridge *bridge = visit->bridge;
    LaneCall to = {bridge->kafka, bridge->config, visit->application, lane,
                   invocation_duration_us(visit->call, "timeout")};
    command->last_hold = checkpoint_of(visit, lane)->last_hold;
    g_autoptr(json_t) event = lane_call(&to, command, error);
    if (event == NULL)
        return false;
    if (event_text(event, "problem") != NULL) {
        error_raise(error, ERROR_REFUSED, "lane_stopped", "lane {lane} is stopped: {problem}",
                    fact_number("lane", lane), fact_text("problem", event_text(event, "problem")));
        return error_hint(error, "mend that first: see `deltaq queues`");
    }
    outcome->postings += json_integer_value(json_object_get(event, "postings"));
    outcome->still_held += json_integer_value(json_object_get(event, "still_held"));
    outcome->held += json_integer_value(json_object_get(event, "held"));
    return true;
}

static void print_outcome(const Visit *visit, SettleAction action, Outcome outcome)
{
    if (invocation_json(visit->call))
        invocation_print_json(visit->call,
                              json_pack("{ss ss sI sI sI}", "application", visit->application->name, "action",
                                        settle_action_name(action), "postings", outcome.postings,
                                        "still_held", outcome.still_held, "held", outcome.held));
    else
        printf("Chosen: %" JSON_INTEGER_FORMAT ", of which still held: %" JSON_INTEGER_FORMAT
               ". Held in all: %" JSON_INTEGER_FORMAT ".\n",
               outcome.postings, outcome.still_held, outcome.held);
}

static bool settle(Invocation *call, SettleAction action, Error **error)
{
    g_auto(Visit) visit = {0};
    g_auto(LaneCommand) command = {.kind = COMMAND_SETTLE, .action = (int32_t)action};
    if (!visit_open(&visit, call, true, error) ||
        (action == SETTLE_REPLACE &&
         !posting_file_read_one(visit.application, invocation_argument(call, "FILE"), &command.value, error)))
        return false;
    if (invocation_flag(call, "dry-run"))
        return print_all(&visit, false, &action, error);
    int64_t chosen;
    g_autofree int64_t *counts = count_chosen(&visit, action, &chosen, error);
    if (counts == NULL || !check_allowed(&visit, action, chosen, error) ||
        !held_choice(call, true, &command.filter, error))
        return false;
    Outcome outcome = {0};
    for (int32_t lane = 0; lane < (int32_t)visit.checkpoints->len; lane++) {
        if (counts[lane] == 0)
            outcome.held += checkpoint_of(&visit, lane)->status.held;
        else if ((action == SETTLE_REPLACE && visit.application->input == INPUT_DOCUMENTS &&
                  !check_replacement(&visit, lane, buffer_slice(&command.value), error)) ||
                 !settle_lane(&visit, lane, &command, &outcome, error))
            return false;
    }
    print_outcome(&visit, action, outcome);
    return true;
}

static bool retry(Invocation *call, Error **error)
{
    return settle(call, SETTLE_RETRY, error);
}

static bool replace(Invocation *call, Error **error)
{
    return settle(call, SETTLE_REPLACE, error);
}

static bool discard(Invocation *call, Error **error)
{
    return settle(call, SETTLE_DISCARD, error);
}

/* clang-format off */
#define APPLICATION_ARGUMENT {"APPLICATION", "whose held postings"}
#define SETTLE_OPTIONS \
    HELD_CHOICE_OPTIONS, \
    {"dry-run", OPTION_FLAG, NULL, NULL, "only list those that it would apply to"}, \
    {"timeout", OPTION_DURATION, "DURATION", "10m", "how long to wait for each lane"}
/* clang-format on */

static const Command list_command = {
    .name = "list",
    .summary = "list held postings, with their reasons",
    .arguments = {APPLICATION_ARGUMENT},
    .options = {HELD_CHOICE_OPTIONS},
    .example = "deltaq held list sales --reason amount",
    .run = list,
};

static const Command show_held_command = {
    .name = "show",
    .summary = "print held postings: a rejected one's value, and any other's rows",
    .arguments = {APPLICATION_ARGUMENT},
    .options = {HELD_CHOICE_OPTIONS},
    .example = "deltaq held show sales --document 536365",
    .run = show,
};

static const Command retry_command = {
    .name = "retry",
    .summary = "try held postings again, and publish what that frees",
    .details =
        "A rejected posting is checked against the bridge's present configuration. One whose confirmation "
        "failed or is overdue is published without one. One that still waits for its confirmation is, too, "
        "but only if --offsets names it.",
    .arguments = {APPLICATION_ARGUMENT},
    .options = {SETTLE_OPTIONS},
    .example = "deltaq held retry sales --all",
    .run = retry,
};

static const Command replace_command = {
    .name = "replace",
    .summary = "put a mended posting in the place of a held one",
    .arguments = {APPLICATION_ARGUMENT, {"FILE", "one posting in JSON, or - for standard input"}},
    .options = {SETTLE_OPTIONS},
    .example = "deltaq held replace sales mended.json --offsets 0:17",
    .run = replace,
};

static const Command discard_command = {
    .name = "discard",
    .summary = "give held postings up, so that those behind them flow",
    .details = "A posting that merely waits is discarded only if --offsets names it.",
    .arguments = {APPLICATION_ARGUMENT},
    .options = {SETTLE_OPTIONS,
                {"force", OPTION_FLAG, NULL, NULL, "accept that sums are wrong until a new setup"}},
    .example = "deltaq held discard sales --document 536365 --force",
    .run = discard,
};

const Command held_command = {
    .name = "held",
    .summary = "look after postings that are held",
    .subcommands = {&list_command, &show_held_command, &retry_command, &replace_command, &discard_command},
};
