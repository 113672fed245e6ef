#include <stdio.h>

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/checkpoint.h"
#include "request/queue_list.h"

static bool list_application(const Bridge *bridge, json_t *queues, const Application *application,
                             Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    return checkpoints != NULL && queue_list_add(queues, bridge, application, checkpoints, error);
}

static void print_queues(const json_t *queues)
{
    g_autoptr(Table) table = table_new("APPLICATION", ">LANE", "OWNER", "STATE", ">POSTINGS", ">BYTES",
                                       "OLDEST", ">UNSTAGED", ">HELD", "NEXT RUN", "PROBLEM", NULL);
    for (size_t i = 0; i < json_array_size(queues); i++) {
        table_add_members(table, json_array_get(queues, i), "application", "lane", "owner", "state",
                          "postings", "bytes", "oldest", "unstaged", "held", "next_run", "problem", NULL);
    }
    table_print(table, stdout);
}

static bool queues(Invocation *call, Error **error)
{
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL)
        return false;
    g_autoptr(json_t) list = json_array();

    for (guint i = 0; i < bridge->config->applications->len; i++) {
        if (!list_application(bridge, list, bridge->config->applications->pdata[i], error))
            return false;
    }
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "queues", list));
    else
        print_queues(list);
    return true;
}

const Command queues_command = {
    .name = "queues",
    .summary = "show each lane's extraction queue",
    .details =
        "Gives each lane's owner and state, the postings and bytes that are staged, the oldest of them, how "
        "many offsets of the posting topic are not staged, and the next scheduled run. The figures come "
        "from the lanes' checkpoints, and are about a second old.",
    .example = "deltaq queues",
    .shows_losses = true,
    .run = queues,
};
