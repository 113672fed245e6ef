#include "codec/binary.h"
#include "request/sink.h"

/* Writes messages' keys, or their values. */
typedef struct {
    RowFormat format;
    Buffer bytes;
    size_t header_bytes; /* with which each starts */
} Part;

typedef struct {
    RowSink sink;
    KafkaWriter *writer;
    char *topic;
    const Shape *shape;
    Slice *key_values;
    Part key;
    Part value;
} TopicSink;

static Part part_of(const Structure *structure, const Buffer *framing, const SinkOptions *options)
{
    Part part = {.format = {options->format, options->spreadsheet, structure}, .header_bytes = framing->size};
    buffer_append(&part.bytes, buffer_slice(framing));
    return part;
}

static Slice part_write(Part *part, const Slice *values)
{
    part->bytes.size = part->header_bytes;
    format_put_row(&part->format, values, &part->bytes);
    return buffer_slice(&part->bytes);
}

static bool is_tombstone(const Shape *shape, const Slice *values)
{
    Cursor cursor = cursor_of(values[shape->mode]);
    int64_t mode = cursor_long(&cursor);
    return shape->view == VIEW_LATEST && (mode == MODE_REVERSE || mode == MODE_DELETE);
}

static bool put(RowSink *sink, const Slice *values, Error **error)
{
    TopicSink *topic = (TopicSink *)sink;
    const Shape *shape = topic->shape;
    for (size_t i = 0; i < shape->key.count; i++)
        topic->key_values[i] = values[shape->key.at[i]];
    Record record = {
        .topic = topic->topic,
        .partition = PARTITION_BY_KEY,
        .key = part_write(&topic->key, topic->key_values),
        .value = is_tombstone(shape, values) ? (Slice){0} : part_write(&topic->value, values),
    };
    return kafka_writer_append(topic->writer, &record, NULL, error);
}

static bool finish(RowSink *sink, Error **error)
{
    return kafka_writer_flush(((TopicSink *)sink)->writer, error);
}

static void topic_sink_free(RowSink *sink)
{
    TopicSink *topic = (TopicSink *)sink;
    buffer_release(&topic->key.bytes);
    buffer_release(&topic->value.bytes);
    g_free(topic->key_values);
    g_free(topic->topic);
    g_free(topic);
}

RowSink *topic_sink_new(KafkaWriter *writer, const TopicTarget *target, const Shape *shape,
                        const SinkOptions *options)
{
    TopicSink *sink = g_new(TopicSink, 1);
    *sink = (TopicSink){
        .sink = {.put = put, .finish = finish, .free = topic_sink_free},
        .writer = writer,
        .topic = g_strdup(target->name),
        .shape = shape,
        .key_values = g_new(Slice, shape->key.count),
        .key = part_of(shape->key_structure, &target->key_framing, options),
        .value = part_of(shape->structure, &target->value_framing, options),
    };
    return &sink->sink;
}
