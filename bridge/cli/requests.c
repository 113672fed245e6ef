#include "cli/table.h"
#include "cli/tree.h"
#include "request/summary.h"

static int by_start(const void *a, const void *b)
{
    int64_t first = (*(Request *const *)a)->started_at_us, second = (*(Request *const *)b)->started_at_us;
    return (first > second) - (first < second);
}

static bool add_history(const Ledger *ledger, const Destination *destination, const char *datasource,
                        GPtrArray *history, Error **error)
{
    for (guint i = 0; i < destination->requests->len; i++) {
        g_autoptr(Request) request = request_get(ledger, destination->requests->pdata[i], error);
        if (request == NULL)
            return false;
        if (datasource == NULL || pointers_find(request->to, datasource) != NULL)
            g_ptr_array_add(history, g_steal_pointer(&request));
    }
    return true;
}

static GPtrArray *read_history(Invocation *call, Error **error)
{
    const char *name = invocation_text(call, "destination");
    const char *datasource = invocation_text(call, "datasource");
    if (datasource != NULL && config_datasource(invocation_config(call), datasource, NULL, error) == NULL)
        return NULL;
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(Ledger) ledger = bridge ? requests_open(bridge, error) : NULL;
    g_autoptr(GPtrArray) destinations = ledger ? destination_choose(ledger, name, error) : NULL;
    if (destinations == NULL)
        return NULL;
    g_autoptr(GPtrArray) history = g_ptr_array_new_with_free_func((GDestroyNotify)request_free);
    for (guint i = 0; i < destinations->len; i++) {
        if (!add_history(ledger, destinations->pdata[i], datasource, history, error))
            return NULL;
    }
    g_ptr_array_sort(history, by_start);
    return g_steal_pointer(&history);
}

static void add_ranges(Table *table, const json_t *ranges)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const char *datasource;
        int lane;
        json_int_t first, last;
        json_unpack(json_array_get(ranges, i), "{ss si sI sI}", "datasource", &datasource, "lane", &lane,
                    "first_luw", &first, "last_luw", &last);
        g_string_append_printf(text, "%s%s/%d %" JSON_INTEGER_FORMAT "..%" JSON_INTEGER_FORMAT,
                               i > 0 ? ", " : "", datasource, lane, first, last);
    }
    table_add(table, "%s", text->len > 0 ? text->str : "-");
}

static void print_history(const json_t *list)
{
    g_autoptr(Table) table =
        table_new("ID", "DESTINATION", "MODE", "STATUS", ">ROWS", ">MS", "LUWS", "ERROR", NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *request = json_array_get(list, i);
        table_add_members(table, request, "id", "destination", "mode", "status", "rows", "duration_ms", NULL);
        add_ranges(table, json_object_get(request, "ranges"));
        table_add_members(table, request, "error", NULL);
    }
    table_print(table, stdout);
}

static bool requests(Invocation *call, Error **error)
{
    g_autoptr(GPtrArray) history = read_history(call, error);
    if (history == NULL)
        return false;
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < history->len; i++)
        json_array_append_new(list, summary_of_request(invocation_config(call), history->pdata[i]));
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "requests", list));
    else
        print_history(list);
    return true;
}

const Command requests_command = {
    .name = "requests",
    .summary = "list the history of requests, oldest first",
    .details =
        "Each has its status, rows, duration, error, and its range of LUW numbers by datasource and lane. A "
        "destination keeps its last 100.",
    .options = {{"destination", OPTION_TEXT, "NAME", NULL, "only this destination's"},
                {"datasource", OPTION_TEXT, "NAME", NULL, "only those that include this datasource"}},
    .example = "deltaq requests --destination warehouse",
    .run = requests,
};
