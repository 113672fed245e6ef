#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "cli/run.h"
#include "cli/tree.h"
#include "journal/stop_losses.h"
#include "lane/growth.h"
#include "setup/generation.h"

/* A lane that waits may do so for a message that it cannot read; in format 1 its status does not tell. */
static bool may_have_losses(const Checkpoint *checkpoint, RecordFormat format)
{
    const LaneStatus *status = &checkpoint->status;
    json_auto_t *facts = lane_status_facts(status);
    if (status->state == LANE_STOPPED || stop_losses_exist(facts))
        return status->problem != NULL;
    return format == RECORD_FORMAT_1 && status->state == LANE_WAITING && status->problem != NULL &&
           checkpoint->growth == GROWTH_NONE;
}

/* Before any lane gives anything up. */
static bool check_needs_no_force(const GPtrArray *checkpoints, Error **error)
{
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        const LaneStatus *status = &((const Checkpoint *)checkpoints->pdata[lane])->status;
        json_auto_t *facts = lane_status_facts(status);
        if (stop_losses_need_force(facts) && status->problem != NULL)
            return error_raise(error, ERROR_REFUSED, "accept_needs_force", "{problem}",
                               fact_text("problem", status->problem), fact_number("lane", lane));
    }
    return true;
}

/* Adds what the lane accepted to `accepted`. */
static bool accept_lane(const LaneCall *to, const LaneStatus *seen, bool force, json_t *accepted,
                        Error **error)
{
    g_auto(LaneCommand) command = {
        .kind = COMMAND_ACCEPT,
        .problem = g_strdup(seen->problem),
        .facts = g_strdup(seen->facts),
        .force = force,
    };
    g_autoptr(json_t) event = lane_call(to, &command, error);
    if (event == NULL)
        return false;
    const char *problem = event_text(event, "problem");
    if (g_strcmp0(event_text(event, "event"), "lane_resumed") != 0) {
        error_raise(error, ERROR_REFUSED, "lane_stays_stopped", "lane {lane} stays stopped: {problem}",
                    fact_number("lane", to->lane),
                    fact_text("problem", problem ? problem : "no reason given"));
        return error_hint(error, "the problem has changed, or it can only be mended: see `deltaq queues`");
    }
    if (problem != NULL)
        json_array_append_new(accepted, json_pack("{si ss sO? sO?}", "lane", to->lane, "problem", problem,
                                                  "code", json_object_get(event, "code"), "facts",
                                                  json_object_get(event, "facts")));
    return true;
}

static void print_accepted(const json_t *accepted)
{
    for (size_t i = 0; i < json_array_size(accepted); i++) {
        const json_t *lane = json_array_get(accepted, i);
        printf("Lane %d goes on. Accepted: %s.\n", (int)json_integer_value(json_object_get(lane, "lane")),
               event_text(lane, "problem"));
    }
}

static bool accept_stops(Invocation *call, Error **error)
{
    LaneCall to;
    const Bridge *bridge = run_address_lane(call, &to, error) ? invocation_bridge(call, error) : NULL;
    g_autoptr(GPtrArray) checkpoints = bridge ? checkpoint_read_all(bridge, to.application, error) : NULL;
    if (checkpoints == NULL)
        return false;
    bool force = invocation_flag(call, "force");
    if (force && to.config->record_format == RECORD_FORMAT_1) {
        error_raise(error, ERROR_REFUSED, "upgrade_unfinished",
                    "--force cannot reach a lane while a node runs the earlier release");
        return error_hint(error, "upgrade or stop that node first");
    }
    if (!force && !check_needs_no_force(checkpoints, error))
        return false;
    g_autoptr(json_t) accepted = json_array();
    for (to.lane = 0; to.lane < (int32_t)checkpoints->len; to.lane++) {
        const Checkpoint *checkpoint = checkpoints->pdata[to.lane];
        if (may_have_losses(checkpoint, to.config->record_format) &&
            !accept_lane(&to, &checkpoint->status, force, accepted, error))
            return false;
    }
    if (json_array_size(accepted) == 0)
        return error_raise(error, ERROR_REFUSED, "nothing_to_accept",
                           "no lane of {application} is stopped, so there is nothing to accept",
                           fact_text("application", to.application->name));
    if (invocation_json(call))
        invocation_print_json(
            call, json_pack("{ss sO}", "application", to.application->name, "accepted", accepted));
    else
        print_accepted(accepted);
    return true;
}

static const Command accept_command = {
    .name = "accept",
    .summary = "let stopped lanes go on, whatever was lost",
    .details =
        "A lane stops when postings are gone from both the topic and the store, when a topic was made "
        "again, or when new partitions move keys between lanes. Read the problem in `deltaq queues` first. "
        "The lane publishes what it still has staged, and then goes on from what the topic has. It also lets "
        "a lane pass over messages in its command topic that it cannot read.",
    .arguments = {{"APPLICATION", "the application whose lanes are stopped"}},
    .options = {{"timeout", OPTION_DURATION, "DURATION", "10m", "how long to wait for each lane"},
                {"force", OPTION_FLAG, NULL, NULL,
                 "even if that publishes postings again, or drops a command of a newer deltaq"}},
    .example = "deltaq lanes accept sales",
    .run = accept_stops,
};

/* The rows of an open setup would go to the lanes of before. */
static bool check_may_grow(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(Ledger) catalog = catalog_open(bridge, error);
    /* Under another version, the topics of a datasource would be left out. */
    if (catalog == NULL || !structures_require_newest(catalog, application, error))
        return false;
    g_autoptr(Setup) setup = setup_get(catalog, application, error);
    if (setup == NULL || setup->open.number == 0 || !application_derives(application))
        return setup != NULL;
    error_raise(error, ERROR_REFUSED, "setup_open", "a setup of {application} is begun, and not finished",
                fact_text("application", application->name));
    return error_hint(error, "finish it first, or give it up with `deltaq setup delete --unfinished`");
}

static bool set_lanes(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    int partitioner = PARTITIONER_UNSAID;
    if (application == NULL ||
        !invocation_choice(call, "partitioner", partitioner_names, &partitioner, error))
        return false;
    gint64 lanes = application->lanes;
    const char *number = invocation_argument(call, "[LANES]");
    if (number != NULL && !g_ascii_string_to_signed(number, 10, 1, LANES_MAX, &lanes, NULL))
        return invocation_misused(call, "LANES is a number from 1 to " G_STRINGIFY(LANES_MAX), error);
    GrowthOptions options = {(int32_t)lanes, (Partitioner)partitioner, invocation_flag(call, "force"),
                             check_may_grow};
    const Bridge *bridge = invocation_bridge(call, error);
    int64_t moved = 0;
    if (bridge == NULL || !growth_run(bridge, application, &options, &moved, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss si sI}", "application", application->name, "lanes",
                                              options.lanes, "moved", (json_int_t)moved));
    else
        printf("%s has %d lanes. Images moved: %" PRId64
               ". Its nodes go on once they run with `lanes: %d`.\n",
               application->name, options.lanes, moved, options.lanes);
    return true;
}

static const Command set_command = {
    .name = "set",
    .summary = "give an application more lanes",
    .details = "Parks the lanes, adds partitions to the bridge's own topics, and hands input partitions and "
               "their images to the new lanes. Pointers stay valid, and each document keeps its order. Then "
               "restart the nodes with the new `lanes`. If it is killed, run it again. With the same number, "
               "it regroups the lanes after partitions were added to the posting topic.",
    .arguments = {{"APPLICATION", "the application to grow"},
                  {"[LANES]", "how many it is to have; by default what the configuration says"}},
    .options =
        {
            {"partitioner", OPTION_TEXT, "murmur2|crc32|last", NULL,
             "where images are derived and it cannot tell: how producers choose a partition. Java's way, "
             "librdkafka's, or as for each document's last posting"},
            {"force", OPTION_FLAG, NULL, NULL, "even if added partitions move documents to a lower lane"},
        },
    .example = "deltaq lanes set sales 4",
    .run = set_lanes,
};

const Command lanes_command = {
    .name = "lanes",
    .summary = "act on an application's lanes",
    .subcommands = {&set_command, &accept_command},
};
