#include <stdio.h>

#include "cli/tree.h"
#include "journal/losses.h"

static bool accept_loss(Invocation *call, Error **error)
{
    const char *topic = invocation_argument(call, "TOPIC");
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL || !losses_accept(bridge, topic, error))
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
