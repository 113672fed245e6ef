#include "cli/table.h"
#include "cli/tree.h"
#include "journal/event.h"
#include "request/rewind.h"
#include "request/roster.h"
#include "request/summary.h"

static bool list(Invocation *call, Error **error)
{
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(json_t) entries = bridge ? roster_list(bridge, error) : NULL;
    if (entries == NULL)
        return false;
    if (invocation_json(call)) {
        invocation_print_json(call, json_pack("{sO}", "destinations", entries));
        return true;
    }
    g_autoptr(Table) table = table_new("NAME", "DATASOURCE", "GROUP", "LAST REQUEST", "STATUS", "GETTID",
                                       "GOTTID", ">READ", ">RECORDED", NULL);
    for (size_t i = 0; i < json_array_size(entries); i++)
        table_add_members(table, json_array_get(entries, i), "name", "datasource", "group", "request",
                          "status", "gettid", "gottid", "read", "recorded", NULL);
    table_print(table, stdout);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (event_text(entry, "problem") != NULL)
            printf("%s cannot go on: %s. See `deltaq diagnose %s`.\n", event_text(entry, "name"),
                   event_text(entry, "problem"), event_text(entry, "datasource"));
    }
    return true;
}

static bool register_group(Invocation *call, Error **error)
{
    const char *name = invocation_argument(call, "NAME");
    const char *group = invocation_text(call, "group") ? invocation_text(call, "group") : name;
    if (group[0] == '\0' || !g_utf8_validate(group, -1, NULL))
        return invocation_misused(call, "--group needs the id of a consumer group", error);
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL ||
        !roster_register(bridge, name, invocation_argument(call, "DATASOURCE|APPLICATION"), group, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss ss}", "name", name, "group", group));
    else
        printf("Registered %s. Trimming keeps what its group has not committed.\n", name);
    return true;
}

static bool rewind_pointers(Invocation *call, Error **error)
{
    RewindOptions options = {invocation_argument(call, "NAME"), invocation_text(call, "to"),
                             invocation_text(call, "datasource"), invocation_flag(call, "force")};
    if (options.to == NULL)
        return invocation_misused(call, "--to is required", error);
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(Request) entry = bridge ? destination_rewind(bridge, &options, error) : NULL;
    if (entry == NULL)
        return false;
    if (invocation_json(call))
        invocation_print_json(call, summary_of_request(bridge->config, entry));
    else
        printf("Rewound %s. `deltaq destination list` shows what it will get.\n", options.destination);
    return true;
}

static bool delete_destination(Invocation *call, Error **error)
{
    const char *name = invocation_argument(call, "NAME");
    const char *datasource = invocation_text(call, "datasource");
    const Bridge *bridge = invocation_bridge(call, error);
    if (bridge == NULL || !roster_delete(bridge, name, datasource, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss ss?}", "deleted", name, "datasource", datasource));
    else
        printf("Deleted %s%s%s.\n", name, datasource ? " for " : "", datasource ? datasource : "");
    return true;
}

static const Command list_command = {
    .name = "list",
    .summary = "list the destinations with their pointers, and the LUWs that are READ and RECORDED",
    .example = "deltaq destination list",
    .run = list,
};

static const Command register_command = {
    .name = "register",
    .summary = "make a plain Kafka consumer group a destination",
    .details =
        "The group's committed offsets on the delta topics are its pointers. It shows in the lists, trimming "
        "keeps what it has not committed, and `destination rewind` resets it.",
    .arguments = {{"NAME", "the destination's name"}, {"DATASOURCE|APPLICATION", "what the group reads"}},
    .options = {{"group", OPTION_TEXT, "GROUP", NULL, "the group's id; by default NAME"}},
    .example = "deltaq destination register search sales_item --group search-indexer",
    .run = register_group,
};

static const Command rewind_command = {
    .name = "rewind",
    .summary = "move a destination's pointers back",
    .details =
        "The next delta starts after the pointer, with the LUW that has the TID, or with the first LUW "
        "published at or after the time. A TID moves only its own lane; the others go on after what is "
        "booked. A consumer group must have no running members.",
    .arguments = {{"NAME", "the destination"}},
    .options = {{"to", OPTION_TEXT, "POINTER|TID|TIME", NULL, "where to go on from (required)"},
                {"datasource", OPTION_TEXT, "NAME", NULL, "only this datasource"},
                {"force", OPTION_FLAG, NULL, NULL,
                 "allow skipping LUWs, or going back across a further init or, by TID, a growth"}},
    .example = "deltaq destination rewind warehouse --to 2026-03-01T00:00:00Z",
    .run = rewind_pointers,
};

static const Command delete_command = {
    .name = "delete",
    .summary = "forget a destination, so that it holds nothing back from trimming",
    .arguments = {{"NAME", "the destination"}},
    .options = {{"datasource", OPTION_TEXT, "NAME", NULL, "only this datasource"}},
    .example = "deltaq destination delete old-warehouse",
    .run = delete_destination,
};

const Command destination_command = {
    .name = "destination",
    .summary = "look after the destinations",
    .subcommands = {&list_command, &register_command, &rewind_command, &delete_command},
};
