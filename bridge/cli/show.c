#include <inttypes.h>
#include <stdio.h>

#include "base/progress.h"
#include "cli/table.h"
#include "cli/tree.h"
#include "codec/row.h"
#include "journal/event.h"
#include "journal/structures.h"
#include "request/destination.h"
#include "setup/coverage.h"

static json_t *luw_json(const LuwSoFar *luw, const Package *last)
{
    return json_pack("{so si sI so sI sI sI sI so}", "tid", json_sprintf(TID_FORMAT, TID_ARGS(luw->tid)),
                     "lane", luw->tid.lane, "luw", (json_int_t)last->luw, "run",
                     last->run < 0 ? json_null() : json_integer(last->run), "packages",
                     (json_int_t)luw->packages, "documents", (json_int_t)last->luw_documents, "rows",
                     (json_int_t)luw->rows, "bytes", (json_int_t)luw->bytes, "published_at",
                     instant_json(last->published_at_us));
}

/* To the table, or if there is none, as JSON to standard output. */
static bool list_luws(const DeltaQueue *queue, Table *table, Error **error)
{
    g_auto(Progress) progress = progress_begin("LUWs read", 0);
    int64_t count = 0;
    for (int32_t lane = 0; lane < queue->lanes; lane++) {
        Edge first;
        if (!delta_queue_edge(queue, lane, 0, &first, error))
            return false;
        g_autoptr(LuwReader) luws = delta_queue_read(queue, lane, first, pointer_edge(queue->cut, lane));
        const Package *package;
        bool read;
        while ((read = luw_reader_next(luws, &package, error)) && package != NULL) {
            if (!package_is_last(package))
                continue;
            g_autoptr(json_t) luw = luw_json(luw_reader_luw(luws), package);
            if (table != NULL) {
                table_add_members(table, luw, "tid", "luw", "run", "packages", "documents", "rows", "bytes",
                                  "published_at", NULL);
                progress_update(&progress, count);
            } else {
                fputs(count > 0 ? "," : "", stdout);
                json_dumpf(luw, stdout, JSON_COMPACT);
            }
            count++;
        }
        if (!read)
            return false;
    }
    return true;
}

static bool show_luws(Invocation *call, const DeltaQueue *queue, Error **error)
{
    g_autoptr(Ledger) requests = requests_open(queue->bridge, error);
    g_autoptr(Ledger) catalog = requests ? catalog_open(queue->bridge, error) : NULL;
    if (catalog == NULL || !coverage_check_luws(requests, catalog, queue, error))
        return false;
    if (invocation_json(call)) {
        invocation_stream_json(call);
        printf("{\"datasource\":\"%s\",\"luws\":[", queue->datasource->name);
        bool listed = list_luws(queue, NULL, error);
        puts("]}");
        return listed;
    }
    g_autoptr(Table) table =
        table_new("TID", ">LUW", ">RUN", ">PACKAGES", ">DOCUMENTS", ">ROWS", ">BYTES", "PUBLISHED", NULL);
    bool listed = list_luws(queue, table, error);
    table_print(table, stdout);
    return listed;
}

/* `_mode` comes first, then the extract structure. */
static Table *table_of_rows(const Structure *structure, size_t fields)
{
    g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headings, g_strdup("_mode"));
    for (size_t i = 0; i < fields; i++) {
        const char *align = structure_field_summable(structure, i) ? ">" : "";
        g_ptr_array_add(headings, g_strconcat(align, structure_field_name(structure, i), NULL));
    }
    g_ptr_array_add(headings, NULL);
    return table_new_from((const char *const *)headings->pdata);
}

static void add_cell(Table *table, const Structure *structure, size_t field, const Slice *values,
                     Buffer *text)
{
    text->size = 0;
    buffer_reserve(text, 0);
    row_value_put_text(structure, field, values[field], text);
    table_add(table, "%.*s", SLICE_ARGS(buffer_slice(text)));
}

/* One table for each package, so that a large LUW takes no more memory than a small one. */
static bool print_package(LuwReader *luws, const Package *package, bool as_json, Error **error)
{
    const Structure *structure = luw_reader_structure(luws, error);
    if (structure == NULL)
        return false;
    size_t fields = structure_field_count(structure) - ROW_ADDED_FIELDS;
    g_autofree Slice *values = g_new(Slice, structure_field_count(structure));
    g_autoptr(Table) table = as_json ? NULL : table_of_rows(structure, fields);
    g_auto(Buffer) text = {0};
    Cursor rows = cursor_of(package->container.bytes);
    for (int64_t row = 0; row < package->container.rows; row++) {
        if (!row_split(structure, &rows, values, error))
            return false;
        if (as_json) {
            buffer_append_text(&text, row == 0 && package->number == 1 ? "{" : ",{");
            row_put_json_members(structure, values, &text);
            buffer_append_byte(&text, '}');
            continue;
        }
        add_cell(table, structure, fields + ROW_MODE, values, &text);
        for (size_t i = 0; i < fields; i++)
            add_cell(table, structure, i, values, &text);
    }
    if (!as_json)
        table_print(table, stdout);
    else if (text.size > 0)
        fwrite(text.data, 1, text.size, stdout);
    return true;
}

static bool print_rows(LuwReader *luws, bool as_json, Error **error)
{
    const Package *package;
    do {
        if (!luw_reader_next(luws, &package, error) ||
            (package && !print_package(luws, package, as_json, error)))
            return false;
    } while (package != NULL && !package_is_last(package));
    return true;
}

static bool show_rows(Invocation *call, const DeltaQueue *queue, Tid tid, Error **error)
{
    Edge before, after;
    if (!delta_queue_find(queue, tid, &before, &after, error))
        return false;
    g_autoptr(LuwReader) luws = delta_queue_read(queue, tid.lane, before, after);
    if (!invocation_json(call))
        return print_rows(luws, false, error);
    invocation_stream_json(call);
    printf("{\"datasource\":\"%s\",\"tid\":\"" TID_FORMAT "\",\"luw\":%" PRId64 ",\"rows\":[",
           queue->datasource->name, TID_ARGS(tid), after.luw);
    bool printed = print_rows(luws, true, error);
    puts("]}");
    return printed;
}

static bool show(Invocation *call, Error **error)
{
    const char *tid_text = invocation_text(call, "tid");
    Tid tid = {0};
    if (tid_text != NULL && !tid_parse(tid_text, &tid, error))
        return false;
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(DeltaQueue) queue =
        bridge ? delta_queue_open(bridge, invocation_argument(call, "DATASOURCE"), error) : NULL;
    if (queue == NULL)
        return false;
    return tid_text ? show_rows(call, queue, tid, error) : show_luws(call, queue, error);
}

const Command show_command = {
    .name = "show",
    .summary = "list a datasource's LUWs, or print the rows of one",
    .arguments = {{"DATASOURCE", "the datasource whose delta queue to read"}},
    .options = {{"tid", OPTION_TEXT, "TID", NULL, "print the rows of this LUW"}},
    .example = "deltaq show sales_item --tid 0:40",
    .run = show,
};
