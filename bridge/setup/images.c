#include "setup/images.h"

#include "base/limits.h"
#include "base/progress.h"
#include "codec/row.h"
#include "journal/image.h"
#include "journal/kinds.h"
#include "journal/layout_records.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "posting/change.h"
#include "store/sorter.h"

#define SAMPLE_RECORDS 100000

typedef struct {
    const SetupJob *job;
    ImageVisitor visit;
    void *context;
    int64_t records_max; /* of a lane */
    LayoutRecords *layouts;
} Walk;

static bool layout_from_journal(void *layouts, uint64_t id, Buffer *layout, Error **error)
{
    Slice bytes = layout_records_find(layouts, id);
    buffer_append(layout, bytes);
    return bytes.data != NULL || error_raise(error, ERROR_INCONSISTENT, "layout_missing",
                                             "a lane's journal lacks an image's layout");
}

static bool take_record(const Walk *walk, const Message *record, Sorter *images, Error **error)
{
    if (!journal_check_record(record->key, record->value, error))
        return false;
    layout_records_take(walk->layouts, record->key, record->value);
    return !(slice_has_prefix(record->key, DOCUMENT_KEY) || slice_has_prefix(record->key, ROW_KEY)) ||
           sorter_add(images, record->key, record->value, error);
}

static bool read_journal(const Walk *walk, int32_t lane, Sorter *images, Error **error)
{
    const Bridge *bridge = walk->job->bridge;
    g_autofree char *topic = topic_state(bridge->config, walk->job->application);
    g_auto(Progress) progress = progress_begin("images read", 0);
    int64_t records = 0;
    OffsetRange stable;
    if (!kafka_reader_stable_offsets(bridge->reader, topic, lane, &stable, error))
        return false;
    Scan scan = scan_of_latest(bridge->reader, topic, lane, stable);
    for (const Fetched *fetched; records < walk->records_max; progress_update(&progress, ++records)) {
        if (!scan_next(&scan, &fetched, error) ||
            (fetched != NULL && !take_record(walk, &fetched->message, images, error)))
            return false;
        if (fetched == NULL)
            break;
    }
    return true;
}

static bool walk_lane(const Walk *walk, const int64_t *epochs, int32_t lane, Error **error)
{
    g_autoptr(Sorter) images = sorter_new(walk->job->memory_bytes);
    g_autoptr(Layouts) layouts = layouts_new(walk->job->application, layout_from_journal, walk->layouts);
    g_auto(Buffer) name = {0}, record = {0}, groups = {0};
    const Pair *next;
    if (!read_journal(walk, lane, images, error) || !sorter_next(images, &next, error))
        return false;
    while (next != NULL) {
        Image image;
        groups.size = 0;
        if (!sorter_take_last(images, &next, &name, &record, error) ||
            (record.size > 0 && !record_decode(&image_type, buffer_slice(&record), &image, error)))
            return false;
        /* Compaction may have moved the layout beyond a sample's end. */
        if (record.size == 0 || (walk->records_max < INT64_MAX &&
                                 layout_records_find(walk->layouts, (uint64_t)image.layout).data == NULL))
            continue;
        if (!image_convert(&image, layouts, epochs, &groups, error))
            return false;
        RowGroup rows;
        for (Cursor cursor = cursor_of(buffer_slice(&groups)); image_next_group(&cursor, &rows, NULL);) {
            if (!walk->visit(walk->context, lane, buffer_slice(&name), &rows, error))
                return false;
        }
    }
    return true;
}

static bool walk_lanes(Walk walk, const Versions *versions, Error **error)
{
    g_autofree int64_t *epochs = image_epochs(walk.job->application, versions);
    g_autoptr(LayoutRecords) layouts = layout_records_new();
    walk.layouts = layouts;
    for (int32_t lane = 0; lane < walk.job->application->lanes; lane++) {
        if (!walk_lane(&walk, epochs, lane, error))
            return false;
    }
    return true;
}

bool images_visit(const SetupJob *job, const Versions *versions, ImageVisitor visit, void *context,
                  Error **error)
{
    return walk_lanes((Walk){job, visit, context, .records_max = INT64_MAX}, versions, error);
}

bool images_sample(const SetupJob *job, const Versions *versions, ImageVisitor visit, void *context,
                   Error **error)
{
    return walk_lanes((Walk){job, visit, context, .records_max = SAMPLE_RECORDS}, versions, error);
}

typedef struct {
    const Application *application;
    GPtrArray *sinks; /* by datasource */
    Slice *values;
    Buffer added;
} Export;

static bool export_rows(void *context, G_GNUC_UNUSED int32_t lane, Slice name, const RowGroup *rows,
                        Error **error)
{
    Export *export = context;
    export->added.size = 0;
    part_put_stamp(&export->added, state_document(name));
    for (Cursor cursor = cursor_of(rows->bytes); cursor_left(&cursor) > 0;) {
        const uint8_t *start = cursor.at;
        if (!row_split(datasource_at(export->application, rows->datasource)->structure, &cursor,
                       export->values, error) ||
            !row_sink_put_whole(export->sinks->pdata[rows->datasource],
                                slice_of(start, (size_t)(cursor.at - start)), buffer_slice(&export->added),
                                error))
            return false;
    }
    return true;
}

bool images_export(const SetupJob *job, const Versions *versions, Generation *export, Error **error)
{
    g_autoptr(GPtrArray) queues = delta_queues_open(job->bridge, job->catalog, job->application, error);
    g_autoptr(GPtrArray) sinks = g_ptr_array_new_with_free_func((GDestroyNotify)row_sink_free);
    for (guint i = 0; queues != NULL && i < queues->len; i++) {
        const DeltaQueue *queue = queues->pdata[i];
        g_ptr_array_add(export->cut, pointer_copy(queue->cut));
        g_ptr_array_add(export->parts, part_new(queue->datasource));
        g_ptr_array_add(sinks, part_sink_new(job->bridge, queue->datasource, export->parts->pdata[i], error));
        if (sinks->pdata[i] == NULL)
            return false;
    }
    g_autofree Slice *values = image_new(job->application);
    Export context = {job->application, sinks, .values = values};
    bool exported = queues != NULL && images_visit(job, versions, export_rows, &context, error);
    for (guint i = 0; exported && i < sinks->len; i++)
        exported = row_sink_finish(sinks->pdata[i], error);
    buffer_release(&context.added);
    return exported;
}
