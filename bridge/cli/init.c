#include "cli/table.h"
#include "cli/tree.h"
#include "request/inits.h"

static bool list(Invocation *call, Error **error)
{
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(json_t) inits = bridge ? inits_list(bridge, invocation_text(call, "destination"), error) : NULL;
    if (inits == NULL)
        return false;
    if (invocation_json(call)) {
        invocation_print_json(call, json_pack("{sO}", "inits", inits));
        return true;
    }
    g_autoptr(Table) table = table_new("ID", "DESTINATION", "DATASOURCE", "STATUS", "SELECTION", NULL);
    for (size_t i = 0; i < json_array_size(inits); i++)
        table_add_members(table, json_array_get(inits, i), "id", "destination", "datasource", "status",
                          "selection", NULL);
    table_print(table, stdout);
    return true;
}

static bool delete_init(Invocation *call, Error **error)
{
    const char *id = invocation_argument(call, "ID");
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL || !inits_delete(bridge, id, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss}", "deleted", id));
    else
        printf("Deleted the init %s. Its rows get no more deltas: remove them from the destination.\n", id);
    return true;
}

static const Command list_command = {
    .name = "list",
    .summary = "list the inits with their selections",
    .options = {{"destination", OPTION_TEXT, "NAME", NULL, "only this destination's"}},
    .example = "deltaq init list --destination warehouse",
    .run = list,
};

static const Command delete_command = {
    .name = "delete",
    .summary = "take an init's selection out of a destination's deltas",
    .arguments = {{"ID", "the init's request"}},
    .example = "deltaq init delete 20260301-100000-5f3a9c1e",
    .run = delete_init,
};

const Command init_command = {
    .name = "init",
    .summary = "look after the inits that `request` has made",
    .subcommands = {&list_command, &delete_command},
};
