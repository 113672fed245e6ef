#include "request/topic_sink.h"

#include "codec/binary.h"
#include "journal/topic_plan.h"

static bool check_topic(const Bridge *bridge, const char *topic, Error **error)
{
    if (topic_is_in_use(bridge->config, topic)) {
        error_raise(error, ERROR_USAGE, "topic_reserved", "the bridge itself uses the topic {topic}",
                    fact_text("topic", topic));
        return error_hint(error, "give --topic one of your own");
    }
    TopicInfo info;
    if (!kafka_describe_topic(bridge->kafka, topic, &info, error))
        return false;
    if (info.partitions > 0)
        return true;
    error_raise(error, ERROR_FAILED, "topic_missing", "the topic {topic} does not exist",
                fact_text("topic", topic));
    return error_hint(error, "create it with the partitions and retention that its consumers need");
}

static bool put_framings(TopicTarget *target, const Shape *shape, Registry *registry, Error **error)
{
    return registry_put_framing(registry, target->name, "value", structure_text(shape->structure),
                                &target->value_framing, error) &&
           registry_put_framing(registry, target->name, "key", structure_text(shape->key_structure),
                                &target->key_framing, error);
}

bool topic_target_prepare(TopicTarget *target, const Bridge *bridge, const Datasource *datasource,
                          const Shape *shape, const SinkOptions *options, Error **error)
{
    GString *name = g_string_new(options->topic);
    g_string_replace(name, DATASOURCE_PLACEHOLDER, datasource->name, 0);
    target->name = g_string_free(name, false);
    if (!check_topic(bridge, target->name, error))
        return false;
    if (options->format != FORMAT_AVRO_CONFLUENT)
        return options->format != FORMAT_AVRO || put_framings(target, shape, NULL, error);
    const Application *application = NULL;
    config_datasource(bridge->config, datasource->name, &application, NULL);
    if (application->registry != NULL)
        return put_framings(target, shape, application->registry, error);
    error_raise(error, ERROR_USAGE, "registry_needed", "--format avro-confluent needs a schema registry");
    return error_hint(error, "add 'schema_registry: URL' to the configuration, at the top or to %s",
                      application->name);
}

void topic_target_clear(TopicTarget *target)
{
    g_free(target->name);
    buffer_release(&target->key_framing);
    buffer_release(&target->value_framing);
}

/* Writes messages' keys, or their values. */
typedef struct {
    RowFormat format;
    Buffer bytes;
    size_t header_bytes; /* with which each starts */
} Encoder;

typedef struct {
    RowSink sink;
    KafkaWriter *writer;
    char *topic;
    const Shape *shape;
    Slice *key_values;
    Encoder key;
    Encoder value;
} TopicSink;

static Encoder encoder_of(const Structure *structure, const Buffer *framing, const SinkOptions *options)
{
    Encoder encoder = {.format = {options->format, options->spreadsheet, structure},
                       .header_bytes = framing->size};
    buffer_append(&encoder.bytes, buffer_slice(framing));
    return encoder;
}

static Slice encode(Encoder *encoder, const Slice *values)
{
    encoder->bytes.size = encoder->header_bytes;
    format_put_row(&encoder->format, values, &encoder->bytes);
    return buffer_slice(&encoder->bytes);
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
        .key = encode(&topic->key, topic->key_values),
        .value = is_tombstone(shape, values) ? (Slice){0} : encode(&topic->value, values),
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
        .key = encoder_of(shape->key_structure, &target->key_framing, options),
        .value = encoder_of(shape->structure, &target->value_framing, options),
    };
    return &sink->sink;
}
