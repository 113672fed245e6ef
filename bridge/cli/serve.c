#include "base/log.h"
#include "cli/tree.h"
#include "node/node.h"

static bool serve(Invocation *call, Error **error)
{
    log_set_format(invocation_config(call)->log_format);
    if (invocation_config(call)->unset_for_node != NULL)
        return error_pass_copy(error, invocation_config(call)->unset_for_node);
    Kafka *kafka = invocation_kafka(call, error);
    if (kafka == NULL || !node_serve(invocation_config(call), kafka, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sb}", "stopped", true));
    return true;
}

const Command serve_command = {
    .name = "serve",
    .summary = "run the bridge until SIGTERM",
    .details =
        "Creates the bridge's own topics, stages postings as they arrive, and publishes them in collective "
        "runs. It waits for a broker that is away, and logs to standard error.",
    .example = "deltaq -c /etc/deltaq/deltaq.yaml serve",
    .as_written = true,
    .run = serve,
};
