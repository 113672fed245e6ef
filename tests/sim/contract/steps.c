#include "steps.h"

#include <inttypes.h>

#include "base/limits.h"

#define PAUSE_US (20 * MILLISECOND_US)

Kafka *kafka;

static const Stage *stage;
static GHashTable *properties;
static KafkaWriter *poster;
static KafkaReader *scanner;

GHashTable *settings_of(const char *text)
{
    GHashTable *settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word != NULL; word++) {
        size_t length = strcspn(*word, "=");
        g_hash_table_insert(settings, g_strndup(*word, length), g_strdup(*word + length + 1));
    }
    return settings;
}

void steps_begin(const Stage *given)
{
    stage = given;
    properties = settings_of("");
    g_hash_table_insert(properties, g_strdup("bootstrap.servers"), g_strdup(stage->servers));
    kafka = kafka_new(properties, NULL);
    g_assert(kafka != NULL);
    poster = kafka_writer_new(kafka, &(WriterOptions){.queue_bytes = MIB, .idempotent = true}, NULL);
    scanner = kafka_reader_new(kafka, &(ReaderOptions){.queue_bytes = MIB}, NULL);
    g_assert(poster != NULL && scanner != NULL);
}

void steps_end(void)
{
    kafka_reader_free(scanner);
    kafka_writer_free(poster);
    kafka_free(kafka);
    g_hash_table_unref(properties);
}

bool patient_since(int64_t since_us)
{
    int64_t waited_us = g_get_monotonic_time() - since_us;
    g_usleep((gulong)MAX(PAUSE_US, waited_us / 8));
    return waited_us < stage->patience_us;
}

const char *new_name(void)
{
    static int count;
    g_autofree char *name = g_strdup_printf("%s.%d", stage->prefix, ++count);
    return g_intern_string(name);
}

const char *new_topic(int32_t partitions, const char *settings)
{
    const char *topic = new_name();
    g_autoptr(GHashTable) table = settings_of(settings);
    succeeds(kafka_create_topic, kafka, topic, partitions, table);
    return topic;
}

void alter(const char *topic, const char *settings)
{
    g_autoptr(GHashTable) table = settings_of(settings);
    succeeds(kafka_alter_topic, kafka, topic, table);
}

const char *setting(const char *topic, const char *name)
{
    g_autoptr(Error) error = NULL;
    g_autoptr(GHashTable) settings = kafka_topic_settings(kafka, topic, &error);
    assert_no_error(error);
    assert_true(g_hash_table_contains(settings, name));
    return g_intern_string(g_hash_table_lookup(settings, name));
}

TopicInfo describe(const char *topic)
{
    TopicInfo info;
    succeeds(kafka_describe_topic, kafka, topic, &info);
    return info;
}

KafkaWriter *new_writer(const char *transactional_id, int64_t timeout_us)
{
    g_autoptr(Error) error = NULL;
    WriterOptions options = {transactional_id, MIB, .timeout_us = timeout_us};
    KafkaWriter *writer = kafka_writer_new(kafka, &options, &error);
    assert_no_error(error);
    return writer;
}

KafkaReader *new_reader(const char *topic, int32_t partition, int64_t offset)
{
    g_autoptr(Error) error = NULL;
    KafkaReader *reader = kafka_reader_new(kafka, &(ReaderOptions){.queue_bytes = MIB}, &error);
    assert_no_error(error);
    succeeds(kafka_reader_add, reader, topic, partition, offset, NULL);
    return reader;
}

bool try_send(KafkaWriter *writer, const char *topic, const char *words, Error **error)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    for (char **word = list; *word != NULL; word++) {
        const char *sign = strchr(*word, '=');
        Record record = {topic, 0, slice_of(sign == *word ? NULL : *word, strcspn(*word, "=")),
                         .value = slice_of_text(sign ? sign + 1 : NULL)};
        if (!kafka_writer_append(writer, &record, NULL, error))
            return false;
    }
    return kafka_writer_flush(writer, error);
}

static void transact(const char *topic, const char *words, bool commits)
{
    KafkaWriter *writer = new_writer(new_name(), 0);
    send_words(writer, topic, words);
    int64_t marker = offsets(topic).end;
    if (commits)
        succeeds(kafka_writer_commit, writer);
    kafka_writer_free(writer);
    eventually(offsets(topic).end > marker);
}

void commit_words(const char *topic, const char *words)
{
    transact(topic, words, true);
}

void abort_words(const char *topic, const char *words)
{
    transact(topic, words, false);
}

void post_words(const char *topic, const char *words)
{
    send_words(poster, topic, words);
}

OffsetRange offsets(const char *topic)
{
    OffsetRange range;
    succeeds(kafka_offsets, kafka, topic, 0, &range);
    return range;
}

int64_t stable_end(const char *topic)
{
    OffsetRange range;
    succeeds(kafka_reader_stable_offsets, scanner, topic, 0, &range);
    return range.end;
}

size_t try_fetch(KafkaReader *reader, const Fetched **fetched, Error **error)
{
    size_t count = 0;
    eventually(!kafka_reader_fetch(reader, 10 * PAUSE_US, fetched, &count, error) || count > 0);
    return count;
}

static void spell(GString *text, const Message *message)
{
    g_string_append_printf(text, "%" PRId64 ":", message->offset);
    if (message->key.data != NULL)
        g_string_append_len(text, (const char *)message->key.data, (gssize)message->key.size);
    if (message->value.data != NULL)
        g_string_append_printf(text, "=%.*s", (int)message->value.size, (const char *)message->value.data);
    g_string_append_c(text, ' ');
}

const char *read_on(KafkaReader *reader)
{
    g_autoptr(GString) text = g_string_new("");
    for (;;) {
        g_autoptr(Error) error = NULL;
        const Fetched *fetched;
        size_t count = try_fetch(reader, &fetched, &error);
        assert_no_error(error);
        for (size_t i = 0; i < count; i++) {
            if (fetched[i].at_end)
                g_string_append_printf(text, "end:%" PRId64 " ", fetched[i].message.offset);
            else
                spell(text, &fetched[i].message);
        }
        if (fetched[count - 1].at_end)
            return g_intern_string(g_strchomp(text->str));
    }
}

const char *read_from(const char *topic, int64_t offset)
{
    kafka_reader_clear(scanner);
    succeeds(kafka_reader_add, scanner, topic, 0, offset, NULL);
    const char *text = read_on(scanner);
    kafka_reader_clear(scanner);
    return text;
}
