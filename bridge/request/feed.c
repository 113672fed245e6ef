#include "request/feed.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/row.h"
#include "journal/topic_plan.h"

Feed *feed_new(const Datasource *datasource, const ViewOptions *view, const char *request, Progress *progress,
               Error **error)
{
    g_autoptr(Feed) feed = g_new(Feed, 1);
    *feed =
        (Feed){.datasource = datasource, .shape = shape_new(datasource, view, error), .progress = progress};
    binary_put_bytes(&feed->request, slice_of_text(request));
    return feed->shape ? g_steal_pointer(&feed) : NULL;
}

void feed_free(Feed *feed)
{
    if (feed == NULL)
        return;
    delta_queue_free(feed->queue);
    shape_free(feed->shape);
    buffer_release(&feed->request);
    g_free(feed);
}

/* A row on its way to the view. */
typedef struct {
    Slice *values;
    Slice *added; /* within `values`: the RequestFields */
    uint8_t numbers[ROW_REQUEST_FIELDS][BINARY_LONG_BYTES_MAX];
    RowSink *view;
} Passage;

static void set_number(Passage *passage, RequestField field, int64_t number)
{
    uint8_t *start = passage->numbers[field];
    passage->added[field] = slice_of(start, (size_t)(binary_write_long(start, number) - start));
}

static bool pass_package(Feed *feed, Passage *passage, LuwReader *luws, const Package *package, Error **error)
{
    const Structure *structure = feed->datasource->row_structure;
    if (!slice_equal(package->container.schema, slice_of_text(structure_text(structure)))) {
        error_set(error, ERROR_REFUSED, "LUW %" PRId64 " of %s has another structure than the configuration",
                  package->luw, feed->datasource->name);
        return error_hint(error, "request it with the configuration that it was published under");
    }
    Cursor rows = cursor_of(package->container.bytes);
    int64_t last = luw_reader_luw(luws)->rows;
    set_number(passage, ROW_LUW, package->luw);
    for (int64_t row = last - package->container.rows + 1; row <= last; row++) {
        set_number(passage, ROW_NUMBER, row);
        if (!row_split(structure, &rows, passage->values, error))
            return error_prefix(error, "LUW %" PRId64 " of %s", package->luw, feed->queue->topic);
        if (!row_sink_put(passage->view, passage->values, error))
            return false;
    }
    feed->rows_read += package->container.rows;
    progress_update(feed->progress, feed->rows_read);
    return true;
}

static bool pass_lane(Feed *feed, Passage *passage, int32_t lane, Pointer *position, Edge to,
                      int64_t *bytes_left, Error **error)
{
    g_autoptr(LuwReader) luws = delta_queue_read(feed->queue, lane, pointer_edge(position, lane), to);
    set_number(passage, ROW_LANE, lane);
    for (const Package *package; luw_reader_next(luws, &package, error);) {
        if (package == NULL)
            return true;
        if (!pass_package(feed, passage, luws, package, error))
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

bool feed_deltas(Feed *feed, Pointer *position, const Pointer *to, int64_t bytes_max, RowSink *sink,
                 Error **error)
{
    const DeltaQueue *queue = feed->queue;
    size_t fields = structure_field_count(queue->datasource->row_structure);
    g_autofree Slice *values = g_new(Slice, fields + ROW_REQUEST_FIELDS);
    g_autoptr(RowSink) view =
        view_new(queue->datasource, feed->shape, sink, queue->bridge->config->memory_bytes / 2);
    Passage passage = {.values = values, .added = values + fields, .view = view};
    passage.added[ROW_REQUEST] = buffer_slice(&feed->request);
    for (int32_t lane = 0; bytes_max > 0 && lane < queue->lanes; lane++) {
        if (!pass_lane(feed, &passage, lane, position, pointer_edge(to, lane), &bytes_max, error))
            return false;
    }
    return row_sink_finish(view, error);
}

bool feed_spool(Feed *feed, const Pointer *from, const Pointer *to, Spool *spool, int64_t *rows,
                Error **error)
{
    g_autoptr(Pointer) position = pointer_copy(from);
    g_autoptr(RowSink) file = spool_sink(spool, from->datasource, feed->shape, error);
    if (file == NULL || !feed_deltas(feed, position, to, INT64_MAX, file, error))
        return false;
    *rows += file->rows;
    return true;
}

static char *topic_of(const Feed *feed, const SinkOptions *options)
{
    GString *topic = g_string_new(options->topic);
    g_string_replace(topic, DATASOURCE_PLACEHOLDER, feed->datasource->name, 0);
    return g_string_free(topic, false);
}

bool feed_topic(Feed *feed, Pointer *position, const Pointer *to, KafkaWriter *writer,
                const SinkOptions *options, int64_t *rows, Error **error)
{
    g_autofree char *topic = topic_of(feed, options);
    g_autoptr(RowSink) sink = topic_sink_new(writer, topic, feed->shape, options);
    if (!feed_deltas(feed, position, to, SINK_TRANSACTION_BYTES, sink, error))
        return false;
    *rows += sink->rows;
    return true;
}

bool feed_check_topic(const Feed *feed, const SinkOptions *options, Error **error)
{
    const Bridge *bridge = feed->queue->bridge;
    g_autofree char *topic = topic_of(feed, options);
    if (topic_is_in_use(bridge->config, topic)) {
        error_set(error, ERROR_USAGE, "the bridge itself uses the topic %s", topic);
        return error_hint(error, "give --topic one of your own");
    }
    TopicInfo info;
    if (!kafka_describe_topic(bridge->kafka, topic, &info, error))
        return false;
    if (info.partitions > 0)
        return true;
    error_set(error, ERROR_FAILED, "the topic %s does not exist", topic);
    return error_hint(error, "create it with the partitions and retention that its consumers need");
}
