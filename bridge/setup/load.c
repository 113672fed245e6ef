/* Opening a generation, and loading it. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/progress.h"
#include "journal/losses.h"
#include "luw/floor.h"
#include "setup/setup.h"

static bool open_generation(Setup *setup, void *context, Error **error)
{
    Generation *opening = context;
    if (setup->open.number == 0) {
        opening->number = setup->last_begun = ++setup->last_number;
        generation_assign(&setup->open, opening);
    }
    if (setup->open.at_us == opening->at_us)
        return true;
    error_raise(error, ERROR_REFUSED, "setup_open",
                "generation {generation} of the setup is begun, and not finished",
                fact_number("generation", setup->open.number));
    return error_hint(
        error,
        "go on with `deltaq setup load` and `finish`, or give it up with `deltaq setup delete --unfinished`");
}

bool setup_begin(const SetupJob *job, Error **error)
{
    const Bridge *bridge = job->bridge;
    if (job->application->input == INPUT_DEBEZIUM && job->application->lanes > 1) {
        error_raise(error, ERROR_REFUSED, "seed_lane_unknown",
                    "the lane of a loaded row is unknown, since Debezium makes the keys");
        return error_hint(error, "let the connector take a snapshot instead, or use one lane");
    }
    if (!structures_require_newest(job->catalog, job->application, error))
        return false;
    g_autoptr(Ledger) requests = losses_open_requests(bridge, NULL, error);
    g_autoptr(GPtrArray) queues =
        requests ? delta_queues_open(bridge, job->catalog, job->application, error) : NULL;
    if (queues == NULL)
        return false;
    g_auto(Generation) opening;
    generation_init(&opening);
    opening.at_us = g_get_real_time();
    for (guint i = 0; i < queues->len; i++) {
        const DeltaQueue *queue = queues->pdata[i];
        if (!delta_queue_check_order(queue, queue->cut, "a setup", error))
            return false;
        g_ptr_array_add(opening.cut, pointer_copy(queue->cut));
    }
    if (!setup_change(job->catalog, bridge->config, job->application, open_generation, &opening, error))
        return false;
    for (guint i = 0; i < queues->len; i++) {
        if (!floor_check(requests, queues->pdata[i], opening.cut->pdata[i], error)) {
            setup_delete(job, true, false, NULL);
            return error_hint(error, "a trim came between: begin again");
        }
    }
    return true;
}

/* Gives rows of the extract structure the fields that a package's rows have. */
typedef struct {
    RowSink sink;
    RowSink *next;
    size_t fields;
    Buffer added;
    Buffer row;
    Progress progress;
} Stamp;

static bool stamp_row(RowSink *sink, const Slice *values, Error **error)
{
    Stamp *stamp = (Stamp *)sink;
    stamp->row.size = 0;
    buffer_append_all(&stamp->row, values, stamp->fields);
    progress_update(&stamp->progress, sink->rows);
    return row_sink_put_whole(stamp->next, buffer_slice(&stamp->row), buffer_slice(&stamp->added), error);
}

static bool write_load(const Datasource *datasource, RowSource source, void *context, RowSink *part,
                       Error **error)
{
    Stamp stamp = {{.put = stamp_row},
                   part,
                   structure_field_count(datasource->structure),
                   .progress = progress_begin("rows loaded", 0)};
    part_put_stamp(&stamp.added, (Slice){0});
    bool written = source(context, &stamp.sink, error) && row_sink_finish(part, error);
    progress_end(&stamp.progress);
    buffer_release(&stamp.added);
    buffer_release(&stamp.row);
    return written;
}

typedef struct {
    int64_t generation;
    const Part *part;
    const SetupJob *job;
} Load;

static bool add_load(Setup *setup, void *context, Error **error)
{
    const Load *load = context;
    GPtrArray *parts = setup->open.parts;
    if (!structures_require_newest(load->job->catalog, load->job->application, error))
        return false;
    if (setup->open.number != load->generation) {
        error_raise(error, ERROR_REFUSED, "setup_ended",
                    "the setup was finished or deleted during this load, so its rows are not part of it");
        return error_hint(error, "see `deltaq setup list`");
    }
    for (guint i = 0; i < parts->len; i++) {
        if (((const Part *)parts->pdata[i])->id == load->part->id)
            return true;
    }
    if (parts->len >= SETUP_LOADS_MAX) {
        error_raise(error, ERROR_REFUSED, "too_many_loads", "a setup takes at most {limit} loads",
                    fact_number("limit", SETUP_LOADS_MAX));
        return error_hint(error, "give it up with `deltaq setup delete --unfinished`, and load larger files");
    }
    g_ptr_array_add(parts, part_copy(load->part));
    return true;
}

bool setup_load(const SetupJob *job, const Datasource *datasource, RowSource source, void *context,
                int64_t *rows, Error **error)
{
    g_autoptr(Setup) setup = setup_get(job->catalog, job->application, error);
    if (setup == NULL || !structures_require_newest(job->catalog, job->application, error))
        return false;
    if (setup->open.number == 0) {
        error_raise(error, ERROR_REFUSED, "setup_not_begun", "no setup is begun for {datasource}",
                    fact_text("datasource", datasource->name));
        return error_hint(error, "run `deltaq setup begin %s` first, and take the export after that",
                          job->application->name);
    }
    if (!generation_require_cut(&setup->open, job->application, datasource->name, error))
        return false;
    g_autoptr(Part) part = part_new(datasource);
    g_autoptr(RowSink) sink = part_sink_new(job->bridge, datasource, part, error);
    if (sink == NULL || !write_load(datasource, source, context, sink, error))
        return false;
    *rows = part->rows;
    return setup_change(job->catalog, job->bridge->config, job->application, add_load,
                        &(Load){.generation = setup->open.number, .part = part, .job = job}, error);
}
