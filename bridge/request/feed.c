#include "request/feed.h"

#include "base/limits.h"
#include "luw/package_rows.h"
#include "request/filter.h"
#include "setup/fold.h"

Feed *feed_new(const Datasource *datasource, const ViewOptions *view, const char *request, Progress *progress,
               Error **error)
{
    g_autoptr(Feed) feed = g_new(Feed, 1);
    *feed =
        (Feed){.datasource = datasource, .shape = shape_new(datasource, view, error), .progress = progress};
    feed->covered = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
    feed->chosen = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
    binary_put_bytes(&feed->request, slice_of_text(request));
    return feed->shape ? g_steal_pointer(&feed) : NULL;
}

void feed_free(Feed *feed)
{
    if (feed == NULL)
        return;
    delta_queue_free(feed->queue);
    shape_free(feed->shape);
    g_ptr_array_unref(feed->covered);
    g_ptr_array_unref(feed->chosen);
    origin_clear(&feed->origin);
    buffer_release(&feed->request);
    topic_target_clear(&feed->target);
    g_free(feed);
}

bool feed_select(GPtrArray *selections, const Datasource *datasource, const GPtrArray *conditions,
                 Error **error)
{
    Selection *selection = selection_parse(datasource, conditions, error);
    if (selection != NULL)
        g_ptr_array_add(selections, selection);
    return selection != NULL;
}

/* Gives rows their RequestFields, and passes them through the filters to the view. They are numbered first,
 * so that a row's number does not depend on a selection. */
typedef struct {
    RowSink sink;
    Feed *feed;
    GPtrArray *stages; /* of RowSink, from the view backwards */
    size_t fields;
    Slice *values;
    int64_t row;
    Buffer added;
    uint8_t numbers[ROW_REQUEST_FIELDS][BINARY_LONG_BYTES_MAX];
} Passage;

static RowSink *next_stage(const Passage *passage)
{
    return passage->stages->pdata[passage->stages->len - 1];
}

static void set_number(Passage *passage, RequestField field, int64_t number)
{
    uint8_t *start = passage->numbers[field];
    passage->values[passage->fields + field] =
        slice_of(start, (size_t)(binary_write_long(start, number) - start));
}

static bool pass_row(RowSink *sink, const Slice *values, Error **error)
{
    Passage *passage = (Passage *)sink;
    memcpy(passage->values, values, passage->fields * sizeof *values);
    set_number(passage, ROW_NUMBER, ++passage->row);
    progress_update(passage->feed->progress, ++passage->feed->rows_read);
    return row_sink_put(next_stage(passage), passage->values, error);
}

static bool pass_whole_row(RowSink *sink, Slice row, G_GNUC_UNUSED Slice added, Error **error)
{
    Passage *passage = (Passage *)sink;
    set_number(passage, ROW_NUMBER, ++passage->row);
    passage->added.size = 0;
    buffer_append_all(&passage->added, passage->values + passage->fields, ROW_REQUEST_FIELDS);
    progress_update(passage->feed->progress, ++passage->feed->rows_read);
    return row_sink_put_whole(next_stage(passage), row, buffer_slice(&passage->added), error);
}

static bool finish_passage(RowSink *sink, Error **error)
{
    return row_sink_finish(next_stage((Passage *)sink), error);
}

static void add_filter(Passage *passage, const GPtrArray *selections)
{
    if (selections->len > 0 && !selection_is_all(selections->pdata[0]))
        g_ptr_array_add(passage->stages,
                        filter_new(passage->feed->datasource, selections, next_stage(passage)));
}

static void passage_init(Passage *passage, Feed *feed, RowSink *sink, int64_t view_bytes)
{
    size_t fields = structure_field_count(feed->datasource->row_structure);
    *passage = (Passage){{.put = pass_row, .finish = finish_passage},
                         feed,
                         g_ptr_array_new_with_free_func((GDestroyNotify)row_sink_free),
                         fields,
                         .values = g_new(Slice, fields + ROW_REQUEST_FIELDS)};
    passage->values[fields + ROW_REQUEST] = buffer_slice(&feed->request);
    set_number(passage, ROW_LANE, 0);
    set_number(passage, ROW_LUW, 0);
    g_ptr_array_add(passage->stages, view_new(feed->datasource, feed->shape, sink, view_bytes));
    add_filter(passage, feed->covered);
    add_filter(passage, feed->chosen);
    passage->sink.put_whole = next_stage(passage)->put_whole ? pass_whole_row : NULL;
}

static void passage_clear(Passage *passage)
{
    g_ptr_array_unref(passage->stages);
    g_free(passage->values);
    buffer_release(&passage->added);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Passage, passage_clear)

static bool pass_lane(Passage *passage, int32_t lane, Pointer *position, Edge to, int64_t *bytes_left,
                      Error **error)
{
    const Feed *feed = passage->feed;
    g_autoptr(Resolver) resolver = resolver_new(feed->datasource->row_structure);
    g_autoptr(LuwReader) luws = delta_queue_read(feed->queue, lane, pointer_edge(position, lane), to);
    set_number(passage, ROW_LANE, lane);
    for (const Package *package; luw_reader_next(luws, &package, error);) {
        if (package == NULL)
            return true;
        set_number(passage, ROW_LUW, package->luw);
        passage->row = luw_reader_luw(luws)->rows - package->container.rows;
        if (!package_put_rows(package, resolver, &passage->sink, error))
            return false;
        *bytes_left -= (int64_t)package->bytes;
        if (!package_is_last(package))
            continue;
        pointer_set_edge(position, lane,
                         (Edge){package->luw, luw_reader_luw(luws)->tid.offset, package->offset + 1});
        if (*bytes_left <= 0)
            return true;
    }
    if (error != NULL && (*error)->kind == ERROR_INCONSISTENT)
        error_hint(error, "`deltaq diagnose %s` says what to do", feed->datasource->name);
    return false;
}

/* Moves `position` on. It stops early, on an LUW's edge, once it has read `bytes_max`. */
static bool feed_deltas(Feed *feed, Pointer *position, const Pointer *to, int64_t bytes_max, RowSink *sink,
                        Error **error)
{
    if (feed->shape->view == VIEW_LATEST &&
        !delta_queue_check_order(feed->queue, position, "--as latest", error))
        return false;
    g_auto(Passage) passage;
    passage_init(&passage, feed, sink, feed->queue->bridge->config->memory_bytes / 2);
    for (int32_t lane = 0; bytes_max > 0 && lane < feed->queue->lanes; lane++) {
        if (!pass_lane(&passage, lane, position, pointer_edge(to, lane), &bytes_max, error))
            return false;
    }
    return row_sink_finish(&passage.sink, error);
}

static bool feed_state(Feed *feed, const Pointer *at, RowSink *sink, Error **error)
{
    int64_t memory_bytes =
        feed->queue->bridge->config->memory_bytes / (feed->shape->view == VIEW_IMAGES ? 2 : 4);
    g_auto(Passage) passage;
    passage_init(&passage, feed, sink, memory_bytes);
    return fold_run(&(Fold){feed->queue, feed->origin.base, NULL, feed->origin.from, at, memory_bytes},
                    &passage.sink, error);
}

bool feed_all(Feed *feed, const Pointer *from, const Pointer *to, RowSink *sink, Error **error)
{
    g_autoptr(Pointer) position = pointer_copy(from);
    return feed->origin.from ? feed_state(feed, to, sink, error)
                             : feed_deltas(feed, position, to, INT64_MAX, sink, error);
}

bool feed_spool(Feed *feed, const Pointer *from, const Pointer *to, Spool *spool, int64_t *rows,
                Error **error)
{
    g_autoptr(RowSink) file = spool_sink(spool, from->datasource, feed->shape, error);
    if (file == NULL || !feed_all(feed, from, to, file, error))
        return false;
    *rows += file->rows;
    return true;
}

bool feed_prepare_topic(Feed *feed, const SinkOptions *options, Error **error)
{
    return topic_target_prepare(&feed->target, feed->queue->bridge, feed->datasource, feed->shape, options,
                                error);
}

RowSink *feed_topic_sink(const Feed *feed, KafkaWriter *writer, const SinkOptions *options)
{
    return topic_sink_new(writer, &feed->target, feed->shape, options);
}

bool feed_topic(Feed *feed, Pointer *position, const Pointer *to, KafkaWriter *writer,
                const SinkOptions *options, int64_t *rows, Error **error)
{
    g_autoptr(RowSink) sink = feed_topic_sink(feed, writer, options);
    if (!feed_deltas(feed, position, to, SINK_TRANSACTION_BYTES, sink, error))
        return false;
    *rows += sink->rows;
    return true;
}
