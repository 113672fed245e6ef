#include <stdio.h>

#include "cli/tree.h"
#include "journal/losses.h"
#include "journal/topic_plan.h"
#include "request/destination.h"

/* The delta topics may be lost with the journal, but a destination still knows that they had LUWs. */
static bool check_nothing_delivered(const Bridge *bridge, const char *topic, Error **error)
{
    const Application *application = NULL;
    for (guint i = 0; i < bridge->config->applications->len; i++) {
        g_autofree char *state = topic_state(bridge->config, bridge->config->applications->pdata[i]);
        if (g_str_equal(state, topic))
            application = bridge->config->applications->pdata[i];
    }
    if (application == NULL)
        return true;
    g_autoptr(Ledger) requests = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = requests ? destination_list(requests, error) : NULL;
    for (guint i = 0; destinations != NULL && i < destinations->len; i++) {
        const Destination *destination = destinations->pdata[i];
        for (guint k = 0; k < destination->subscriptions->len; k++) {
            const Pointer *got = ((const Subscription *)destination->subscriptions->pdata[k])->gottid;
            g_autoptr(Pointer) start = pointer_new(got->datasource, got->topic_id);
            if (datasource_slot(application, got->datasource) < 0 || pointer_luws_between(start, got) == 0)
                continue;
            error_raise(error, ERROR_REFUSED, "published_before",
                        "{application} has published before: the destination {destination} has LUWs of it",
                        fact_text("application", application->name),
                        fact_text("destination", destination->name));
            return error_hint(error, "restore the topic, or start afresh under another `name`");
        }
    }
    return destinations != NULL;
}

static bool accept_loss(Invocation *call, Error **error)
{
    const char *topic = invocation_argument(call, "TOPIC");
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL || !check_nothing_delivered(bridge, topic, error) ||
        !losses_accept(bridge, topic, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss}", "accepted", topic));
    else
        printf("The bridge goes on without what %s had.\n", topic);
    return true;
}

const Command accept_loss_command = {
    .name = "accept-loss",
    .summary = "go on without a topic of the bridge that was deleted",
    .details = "For the topic of requests: every destination is forgotten and needs a new init, and trimming "
               "goes on. "
               "For an application's state topic: its lanes begin anew when the nodes are restarted, unless "
               "they have published before.",
    .arguments = {{"TOPIC", "NAME.requests, or NAME.state.APPLICATION"}},
    .example = "deltaq accept-loss shop.requests",
    .shows_losses = true,
    .run = accept_loss,
};
