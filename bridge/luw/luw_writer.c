#include "luw/luw_writer.h"

#include <inttypes.h>

#include "base/limits.h"
#include "luw/package.h"

G_STATIC_ASSERT(ROW_BYTES_MAX + SCHEMA_BYTES_MAX + 4 * KIB < PACKAGE_BYTES_MAX);

struct LuwWriter {
    KafkaWriter *kafka;
    char *topic;
    int32_t partition;
    Landing landing;
    LuwsWritten written;

    /* The open LUW, or else the last. */
    bool open;
    int64_t luw;
    int64_t run;
    int64_t packages;
    int64_t documents;
    int64_t rows;
    int64_t last_posting;

    /* Its open package: room for all that comes before the rows, then the rows. */
    const char *schema;
    Buffer header;
    Buffer package;
    int64_t package_rows;
    bool lists_sizes;
    Buffer sizes;
};

LuwWriter *luw_writer_new(KafkaWriter *kafka, const char *topic, int32_t partition, int64_t last_luw)
{
    LuwWriter *writer = g_new(LuwWriter, 1);
    *writer = (LuwWriter){.kafka = kafka, .topic = g_strdup(topic), .partition = partition, .luw = last_luw};
    return writer;
}

void luw_writer_free(LuwWriter *writer)
{
    if (writer == NULL)
        return;
    g_free(writer->topic);
    buffer_release(&writer->header);
    buffer_release(&writer->package);
    buffer_release(&writer->sizes);
    g_free(writer);
}

void luw_writer_list_sizes(LuwWriter *writer)
{
    writer->lists_sizes = true;
}

static size_t rows_start(const LuwWriter *writer)
{
    return writer->header.size + (size_t)2 * BINARY_LONG_BYTES_MAX;
}

static void start_package(LuwWriter *writer, const char *schema)
{
    if (schema != writer->schema) {
        writer->schema = schema;
        writer->header.size = 0;
        container_put_header(&writer->header, schema);
    }
    writer->package.size = writer->sizes.size = 0;
    buffer_reserve(&writer->package, rows_start(writer));
    writer->package.size = rows_start(writer);
    writer->package_rows = 0;
    writer->packages++;
}

/* The block's counts vary in length, so the file's start is written last, right up against the rows. */
static Slice finish_container(LuwWriter *writer)
{
    size_t header_size = writer->header.size;
    size_t start = rows_start(writer);
    container_put_block_start(&writer->header, writer->package_rows, writer->package.size - start);
    start -= writer->header.size;
    memcpy(writer->package.data + start, writer->header.data, writer->header.size);
    writer->header.size = header_size;
    container_put_block_end(&writer->package);
    return slice_of(writer->package.data + start, writer->package.size - start);
}

static bool send_package(LuwWriter *writer, bool last, Error **error)
{
    const struct {
        const char *name;
        int64_t value;
        bool present;
    } numbers[] = {
        {HEADER_LUW, writer->luw, true},
        {HEADER_PACKAGE, writer->packages, true},
        {HEADER_RUN, writer->run, writer->run > 0},
        {HEADER_DOCUMENTS, writer->documents, last},
        {HEADER_ROWS, writer->rows, last},
    };
    char texts[G_N_ELEMENTS(numbers)][24];
    MessageHeader headers[G_N_ELEMENTS(numbers) + 1];
    Record record = {writer->topic, writer->partition, .value = finish_container(writer), .headers = headers};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (!numbers[i].present)
            continue;
        g_snprintf(texts[i], sizeof texts[i], "%" PRId64, numbers[i].value);
        headers[record.header_count++] = (MessageHeader){numbers[i].name, slice_of_text(texts[i])};
    }
    if (writer->lists_sizes)
        headers[record.header_count++] = (MessageHeader){HEADER_SIZES, buffer_slice(&writer->sizes)};
    return kafka_writer_append(writer->kafka, &record, &writer->landing, error);
}

static void open_luw(LuwWriter *writer, const char *schema, int64_t run)
{
    writer->open = true;
    writer->luw++;
    writer->run = run;
    writer->packages = writer->documents = writer->rows = 0;
    start_package(writer, schema);
}

bool luw_writer_add(LuwWriter *writer, const char *schema, const RowGroup *rows, int64_t posting, int64_t run,
                    Error **error)
{
    if (!writer->open) {
        open_luw(writer, schema, run);
    } else if (schema != writer->schema ||
               writer->package.size + writer->sizes.size + rows->bytes.size + CONTAINER_SYNC_BYTES >
                   PACKAGE_BYTES_MAX) {
        if (!send_package(writer, false, error))
            return false;
        start_package(writer, schema);
    }
    if (writer->documents == 0 || posting != writer->last_posting)
        writer->documents++;
    writer->last_posting = posting;
    writer->rows += rows->rows;
    writer->package_rows += rows->rows;
    buffer_append(&writer->package, rows->bytes);
    if (writer->lists_sizes)
        binary_put_long(&writer->sizes, (int64_t)rows->bytes.size);
    return true;
}

bool luw_writer_close(LuwWriter *writer, Error **error)
{
    if (!writer->open)
        return true;
    writer->open = false;
    writer->written.luws++;
    writer->written.rows += writer->rows;
    return send_package(writer, true, error);
}

LuwsWritten luw_writer_collect(LuwWriter *writer)
{
    Landing landing = writer->landing;
    LuwsWritten written = writer->written;
    writer->landing = (Landing){0};
    writer->written = (LuwsWritten){0};
    if (written.luws == 0)
        return written;
    written.first_tid = landing.first_offset;
    written.end = landing.last_offset + 1;
    written.last_tid = written.end - writer->packages;
    written.adjacent = landing.first_offset >= 0 && written.end - landing.first_offset == landing.records;
    return written;
}
