#include "setup/setup.h"

#include <inttypes.h>

#include "cli/row_file_options.h"
#include "cli/table.h"
#include "cli/tree.h"
#include "extract/query_rows.h"
#include "journal/event.h"

static void job_clear(SetupJob *job)
{
    ledger_free(job->catalog);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SetupJob, job_clear)

static bool job_open(Invocation *call, SetupJob *job, Error **error)
{
    job->bridge = invocation_bridge(call, error);
    job->catalog = job->bridge ? catalog_open(job->bridge, error) : NULL;
    job->memory_bytes = invocation_config(call)->memory_bytes / 2;
    return job->catalog != NULL;
}

static bool job_open_named(Invocation *call, SetupJob *job, Error **error)
{
    job->application = invocation_application(call, error);
    return job->application != NULL && job_open(call, job, error);
}

static json_t *generation_json(const SetupJob *job, const Generation *generation, bool finished)
{
    json_t *datasources = json_object();
    for (guint i = 0; i < generation->cut->len; i++) {
        const char *name = ((const Pointer *)generation->cut->pdata[i])->datasource;
        json_int_t loads = 0, rows = 0;
        for (guint k = 0; k < generation->parts->len; k++) {
            const Part *part = generation->parts->pdata[k];
            loads += g_str_equal(part->datasource, name);
            rows += g_str_equal(part->datasource, name) ? part->rows : 0;
        }
        json_object_set_new(
            datasources, name,
            json_pack("{sI so}", "rows", rows, "loads", finished ? json_null() : json_integer(loads)));
    }
    g_autofree char *pointer = pointers_text(job->bridge->config->name, generation->cut);
    return json_pack("{ss sI ss so so ss}", "application", job->application->name, "generation",
                     (json_int_t)generation->number, "status", finished ? "finished" : "loading", "at",
                     instant_json(generation->at_us), "datasources", datasources, "pointer", pointer);
}

static bool add_generations(const SetupJob *job, json_t *list, Error **error)
{
    g_autoptr(Setup) setup = setup_get(job->catalog, job->application, error);
    if (setup != NULL && setup->current.number > 0)
        json_array_append_new(list, generation_json(job, &setup->current, true));
    if (setup != NULL && setup->open.number > 0)
        json_array_append_new(list, generation_json(job, &setup->open, false));
    return setup != NULL;
}

static void print_generations(Invocation *call, json_t *list)
{
    if (invocation_json(call)) {
        invocation_print_json(call, json_pack("{sO}", "setups", list));
        return;
    }
    g_autoptr(Table) table =
        table_new("APPLICATION", ">GENERATION", "STATUS", "SINCE", "DATASOURCE", ">LOADS", ">ROWS", NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name;
        json_t *generation = json_array_get(list, i), *counts;
        json_object_foreach (json_object_get(generation, "datasources"), name, counts) {
            table_add_members(table, generation, "application", "generation", "status", "at", NULL);
            table_add(table, "%s", name);
            table_add_members(table, counts, "loads", "rows", NULL);
        }
    }
    table_print(table, stdout);
}

/* What a command has made of the application's setup. */
static bool print_result(Invocation *call, const SetupJob *job, Error **error)
{
    g_autoptr(json_t) list = json_array();
    if (!ledger_refresh(job->catalog, error) || !add_generations(job, list, error))
        return false;
    print_generations(call, list);
    return true;
}

static bool begin(Invocation *call, Error **error)
{
    g_auto(SetupJob) job = {0};
    return job_open_named(call, &job, error) && setup_begin(&job, error) && print_result(call, &job, error);
}

/* Where the rows of one load come from. */
typedef struct {
    const Datasource *datasource;
    const char *path; /* NULL with a query */
    RowFileOptions file;
    const char *query;
    const DatabaseSettings *database;
} Export;

static bool read_export(void *context, RowSink *sink, Error **error)
{
    const Export *export = context;
    return export->query ? query_rows_load(export->database, export->query, export->datasource, sink, error)
                         : row_file_read(export->datasource, export->path, &export->file, sink, error);
}

static bool check_export(const Invocation *call, const Application *application, const Export *export,
                         Error **error)
{
    if ((export->query == NULL) == (export->path == NULL))
        return invocation_misused(call, "deltaq setup load needs either FILE or --query", error);
    if (export->query == NULL)
        return true;
    if (!database_init(error))
        return false;
    if (export->database != NULL)
        return true;
    error_raise(error, ERROR_USAGE, "no_database", "{application} has no database",
                fact_text("application", application->name));
    return error_hint(error, "add `database`, at the top of the configuration or to the application");
}

static bool load(Invocation *call, Error **error)
{
    g_auto(SetupJob) job = {0};
    const Datasource *datasource = config_datasource(
        invocation_config(call), invocation_argument(call, "DATASOURCE"), &job.application, error);
    if (datasource == NULL)
        return false;
    Export export = {datasource, invocation_argument(call, "[FILE]"), row_file_options(call),
                     invocation_text(call, "query"), job.application->database};
    int64_t rows;
    if (!check_export(call, job.application, &export, error) || !job_open(call, &job, error) ||
        !setup_load(&job, datasource, read_export, &export, &rows, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call,
                              json_pack("{ss sI}", "datasource", datasource->name, "rows", (json_int_t)rows));
    else
        printf("Loaded into %s. Rows: %" PRId64 ".\n", datasource->name, rows);
    return true;
}

static bool finish(Invocation *call, Error **error)
{
    g_auto(SetupJob) job = {0};
    return job_open_named(call, &job, error) &&
           setup_finish(&job, invocation_duration_us(call, "timeout"), error) &&
           print_result(call, &job, error);
}

static bool refresh(Invocation *call, Error **error)
{
    g_auto(SetupJob) job = {0};
    return job_open_named(call, &job, error) && setup_refresh(&job, error) && print_result(call, &job, error);
}

static bool delete_setup(Invocation *call, Error **error)
{
    g_auto(SetupJob) job = {0};
    return job_open_named(call, &job, error) &&
           setup_delete(&job, invocation_flag(call, "unfinished"), invocation_flag(call, "force"), error) &&
           print_result(call, &job, error);
}

static bool list(Invocation *call, Error **error)
{
    g_autoptr(GPtrArray) applications = invocation_applications(call, error);
    g_auto(SetupJob) job = {0};
    if (applications == NULL || !job_open(call, &job, error))
        return false;
    g_autoptr(json_t) generations = json_array();
    for (guint i = 0; i < applications->len; i++) {
        job.application = applications->pdata[i];
        if (!add_generations(&job, generations, error))
            return false;
    }
    print_generations(call, generations);
    return true;
}

static const Command begin_command = {
    .name = "begin",
    .summary = "start a new generation; take the export after this",
    .details = "Postings go on, and the current generation stays in use until the new one is finished.",
    .arguments = {{"APPLICATION", "the application to set up"}},
    .example = "deltaq setup begin sales",
    .run = begin,
};

static const Command load_command = {
    .name = "load",
    .summary = "add the rows of a file or a query to the generation that is begun",
    .details = "A load counts whole or not at all. Loads may run in parallel, be repeated and overlap: they "
               "add up by key.",
    .arguments = {{"DATASOURCE", "whose rows they are"},
                  {"[FILE]", "CSV, JSON Lines or Avro, or - for standard input"}},
    .options = {{"query", OPTION_TEXT, "SQL", NULL,
                 "in place of a file: a SELECT on the application's `database`"},
                ROW_FILE_OPTIONS},
    .example = "deltaq setup load sales_item items.csv",
    .run = load,
};

static const Command finish_command = {
    .name = "finish",
    .summary = "bring the loads up to date, and make them the current generation",
    .details =
        "Every datasource must be loaded, if only from an empty file. It starts a collective run, so the "
        "bridge must be running, and folds in all that was published since the begin.",
    .arguments = {{"APPLICATION", "the application that is being set up"}},
    .options = {{"timeout", OPTION_DURATION, "DURATION", "10m", "how long to wait for the run"}},
    .example = "deltaq setup finish sales",
    .run = finish,
};

static const Command refresh_command = {
    .name = "refresh",
    .summary = "fold the deltas into the setup, so that trimming can move on",
    .arguments = {{"APPLICATION", "with no setup, it gets one from all its LUWs"}},
    .example = "deltaq setup refresh sales",
    .run = refresh,
};

static const Command delete_command = {
    .name = "delete",
    .summary = "delete the setup; inits then start from LUW 1",
    .arguments = {{"APPLICATION", "whose setup to delete"}},
    .options = {{"unfinished", OPTION_FLAG, NULL, NULL, "only the generation that is being loaded"},
                {"force", OPTION_FLAG, NULL, NULL,
                 "even if LUWs are trimmed away, so that no init is possible"}},
    .example = "deltaq setup delete sales --unfinished",
    .run = delete_setup,
};

static const Command list_command = {
    .name = "list",
    .summary = "list the generations, with their rows",
    .arguments = {{"[APPLICATION]", "by default all"}},
    .example = "deltaq setup list",
    .run = list,
};

const Command setup_command = {
    .name = "setup",
    .summary = "fill the setup tables that inits start from",
    .subcommands = {&begin_command, &load_command, &finish_command, &refresh_command, &delete_command,
                    &list_command},
};
