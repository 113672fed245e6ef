#include "setup/part.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/fingerprint.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "luw/luw_writer.h"
#include "luw/package_rows.h"

static void part_wire(Wire *wire, void *record)
{
    Part *part = record;
    wire_text(wire, &part->datasource);
    wire_long(wire, &part->id);
    wire_long(wire, &part->structure);
    wire_long(wire, &part->start);
    wire_long(wire, &part->end);
    wire_long(wire, &part->rows);
}

const WireItem part_item = {sizeof(Part), part_wire, (GDestroyNotify)part_free};

static int64_t structure_of(const Datasource *datasource)
{
    return (int64_t)fingerprint_of_bytes(slice_of_text(structure_text(datasource->row_structure)));
}

Part *part_new(const Datasource *datasource)
{
    /* 56 bits, so that it fits the digits of a package's header. */
    int64_t id = 1 + ((int64_t)g_random_int() << 24 ^ g_random_int());
    Part *part = g_new(Part, 1);
    *part = (Part){g_strdup(datasource->name), id, .structure = structure_of(datasource)};
    return part;
}

Part *part_copy(const Part *part)
{
    Part *copy = g_memdup2(part, sizeof *part);
    copy->datasource = g_strdup(part->datasource);
    return copy;
}

void part_free(Part *part)
{
    if (part != NULL)
        g_free(part->datasource);
    g_free(part);
}

const Part *parts_find(const GPtrArray *parts, const char *datasource)
{
    for (guint i = 0; i < parts->len; i++) {
        if (g_str_equal(((const Part *)parts->pdata[i])->datasource, datasource))
            return parts->pdata[i];
    }
    return NULL;
}

bool part_has_structure(const Part *part, const Datasource *datasource)
{
    return part->structure == structure_of(datasource);
}

typedef struct {
    RowSink sink;
    const Structure *structure;
    Part *part;
    KafkaWriter *writer;
    LuwWriter *packages;
    Buffer row;
} PartSink;

void part_put_stamp(Buffer *out, Slice document)
{
    binary_put_long(out, MODE_NEW);
    binary_put_bytes(out, document);
    binary_put_long(out, g_get_real_time());
    binary_put_long(out, -1); /* no source partition */
    binary_put_long(out, -1); /* and no offset */
}

static bool put_whole(RowSink *sink, Slice bytes, Slice added, Error **error)
{
    PartSink *self = (PartSink *)sink;
    if (added.size > 0) {
        self->row.size = 0;
        buffer_append_all(&self->row, (Slice[]){bytes, added}, 2);
        bytes = buffer_slice(&self->row);
    }
    if (bytes.size > ROW_BYTES_MAX)
        return error_raise(error, ERROR_FAILED, "row_too_large",
                           "a row takes {bytes} bytes, and the limit is {limit}",
                           fact_number("bytes", (int64_t)bytes.size), fact_number("limit", ROW_BYTES_MAX));
    RowGroup row = {.rows = 1, .bytes = bytes};
    return luw_writer_add(self->packages, structure_text(self->structure), &row, 0, 0, error);
}

static bool put_row(RowSink *sink, const Slice *values, Error **error)
{
    PartSink *self = (PartSink *)sink;
    self->row.size = 0;
    buffer_append_all(&self->row, values, structure_field_count(self->structure));
    return put_whole(sink, buffer_slice(&self->row), (Slice){0}, error);
}

static bool finish_part(RowSink *sink, Error **error)
{
    PartSink *self = (PartSink *)sink;
    if (!luw_writer_close(self->packages, error) || !kafka_writer_flush(self->writer, error))
        return false;
    LuwsWritten written = luw_writer_collect(self->packages);
    self->part->start = written.first_tid;
    self->part->end = written.end;
    self->part->rows = written.rows;
    return true;
}

static void free_sink(RowSink *sink)
{
    PartSink *self = (PartSink *)sink;
    kafka_writer_free(self->writer);
    luw_writer_free(self->packages);
    buffer_release(&self->row);
    g_free(self);
}

RowSink *part_sink_new(const Bridge *bridge, const Datasource *datasource, Part *part, Error **error)
{
    g_autofree char *topic = topic_setup(bridge->config, datasource->name);
    TopicInfo info;
    if (!topic_require_own(bridge->kafka, topic, &info, error))
        return NULL;
    WriterOptions options = {.queue_bytes = bridge->config->memory_bytes / 32, .idempotent = true};
    KafkaWriter *writer = kafka_writer_new(bridge->kafka, &options, error);
    if (writer == NULL)
        return NULL;
    PartSink *self = g_new(PartSink, 1);
    *self = (PartSink){{put_row, finish_part, free_sink, .put_whole = put_whole},
                       datasource->row_structure,
                       part,
                       writer,
                       .packages = luw_writer_new(writer, topic, 0, part->id - 1)};
    luw_writer_list_sizes(self->packages);
    return &self->sink;
}

static bool fail_lost(const Bridge *bridge, const Part *part, int64_t rows, Error **error)
{
    const Application *application;
    if (config_datasource(bridge->config, part->datasource, &application, error) == NULL)
        return false;
    g_autofree char *topic = topic_setup(bridge->config, part->datasource);
    error_raise(error, ERROR_INCONSISTENT, CODE_SETUP_LOST, "{topic} has {found} of the setup's {rows} rows",
                fact_text("topic", topic), fact_number("found", rows), fact_number("rows", part->rows));
    return error_hint(error,
                      "if the setup was refreshed meanwhile, try again; else `deltaq topics --create` if the "
                      "topic is gone, "
                      "and load a new one: `deltaq setup begin %s`",
                      application->name);
}

/* An empty range if the topic lacks either end of the part. */
static bool find_range(const Bridge *bridge, const char *topic, const Part *part, OffsetRange *range,
                       Error **error)
{
    *range = (OffsetRange){0};
    TopicInfo info;
    if (!kafka_describe_topic(bridge->kafka, topic, &info, error))
        return false;
    if (info.partitions == 0)
        return true;
    OffsetRange log;
    if (!kafka_offsets(bridge->kafka, topic, 0, &log, error))
        return false;
    if (log.start <= part->start && part->end <= log.end)
        *range = (OffsetRange){part->start, part->end};
    return true;
}

/* A topic that was made again may have grown past the part, so its last package must be its own. */
bool part_check(const Bridge *bridge, const Part *part, Error **error)
{
    if (part->rows == 0)
        return true;
    g_autofree char *topic = topic_setup(bridge->config, part->datasource);
    OffsetRange range;
    if (!find_range(bridge, topic, part, &range, error))
        return false;
    range.start = MAX(range.start, range.end - 1);
    Scan scan = scan_of(bridge->reader, topic, 0, range);
    const Fetched *fetched;
    if (!scan_next(&scan, &fetched, error))
        return false;
    Package package;
    if (fetched != NULL && package_parse(fetched, &package, NULL) && package.luw == part->id)
        return true;
    return fail_lost(bridge, part, 0, error);
}

bool part_read(const Bridge *bridge, const Datasource *datasource, const Part *part, RowSink *sink,
               Error **error)
{
    g_autofree char *topic = topic_setup(bridge->config, datasource->name);
    g_autoptr(Resolver) resolver = resolver_new(datasource->row_structure);
    OffsetRange range;
    if (!find_range(bridge, topic, part, &range, error))
        return false;
    Scan scan = scan_of(bridge->reader, topic, 0, range);
    int64_t packages = 0, rows = 0;
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        if (fetched == NULL)
            return rows == part->rows || fail_lost(bridge, part, rows, error);
        Package package;
        if (!package_parse(fetched, &package, NULL) || package.luw != part->id ||
            package.number != packages + 1)
            continue;
        if (!package_put_rows(&package, resolver, sink, error))
            return false;
        packages++;
        rows += package.container.rows;
    }
    return false;
}
