#include "request/trim.h"

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/event.h"
#include "request/destination.h"
#include "setup/setup.h"

static void print_results(const json_t *results, bool dry_run)
{
    g_autoptr(Table) table =
        table_new("DATASOURCE", dry_run ? ">LUWS TO DELETE" : ">LUWS DELETED", "FIRST TID", NULL);
    for (size_t i = 0; i < json_array_size(results); i++)
        table_add_members(table, json_array_get(results, i), "datasource", "luws", "first_tid", NULL);
    table_print(table, stdout);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *holds = json_object_get(result, "held_by");
        for (size_t k = 0; k < json_array_size(holds); k++) {
            g_autofree char *text =
                trim_hold_text(event_text(result, "datasource"), json_array_get(holds, k));
            printf("Kept: %s.\n", text);
        }
    }
}

/* Sets `owner` to their application, if there is a target. */
static GPtrArray *chosen_datasources(const Config *config, const char *target, const Application **owner,
                                     Error **error)
{
    if (target != NULL)
        return config_datasources_of(config, target, owner, error);
    GPtrArray *all = g_ptr_array_new();
    for (guint i = 0; i < config->applications->len; i++)
        g_ptr_array_extend(all, ((const Application *)config->applications->pdata[i])->datasources, NULL,
                           NULL);
    return all;
}

static bool trim(Invocation *call, Error **error)
{
    const Config *config = invocation_config(call);
    int64_t keep_us = invocation_duration_us(call, "keep");
    TrimOptions options = {g_get_real_time() - (keep_us < 0 ? config->keep_us : keep_us),
                           invocation_flag(call, "force"), invocation_flag(call, "dry-run")};
    const Application *owner = NULL;
    g_autoptr(GPtrArray) datasources =
        chosen_datasources(config, invocation_argument(call, "[DATASOURCE|APPLICATION]"), &owner, error);
    const Bridge *bridge = datasources ? invocation_bridge(call, error) : NULL;
    g_autoptr(Ledger) requests = bridge ? requests_open(bridge, error) : NULL;
    g_autoptr(Ledger) catalog = requests ? catalog_open(bridge, error) : NULL;
    if (catalog == NULL)
        return false;
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < datasources->len; i++) {
        if (json_array_append_new(results, trim_datasource(bridge, requests, catalog, datasources->pdata[i],
                                                           &options, error)) != 0)
            return false;
    }
    for (guint i = 0; !options.dry_run && i < config->applications->len; i++) {
        SetupJob job = {.bridge = bridge, .application = config->applications->pdata[i], .catalog = catalog};
        if ((owner == NULL || owner == job.application) && !setup_trim(&job, options.before_us, error))
            return false;
    }
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "datasources", results));
    else
        print_results(results, options.dry_run);
    return true;
}

const Command trim_command = {
    .name = "trim",
    .summary = "delete old LUWs that nobody needs",
    .details =
        "It keeps whatever is younger than `keep`, or after any destination's GETTID, or needed by an init, "
        "and says who holds old LUWs back. `serve` does the same regularly.",
    .arguments = {{"[DATASOURCE|APPLICATION]", "what to trim; by default everything"}},
    .options =
        {{"keep", OPTION_DURATION, "DURATION", NULL, "instead of the configuration's `keep`"},
         {"force", OPTION_FLAG, NULL, NULL,
          "with no setup, give up the history that an init would need; destinations still hold theirs"},
         {"dry-run", OPTION_FLAG, NULL, NULL, "only say what would go"}},
    .example = "deltaq trim sales --dry-run",
    .run = trim,
};
