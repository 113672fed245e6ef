#include "source/sender.h"

#include <inttypes.h>

#include "base/limits.h"
#include "journal/journal.h"
#include "journal/topic_plan.h"

enum {
    /* A broker's limit also counts the header of a record batch, 61 bytes, and the record's own. */
    FRAMING_BYTES = 80,
    TRANSACTION_SECONDS_MIN = 30,
    BYTES_PER_SECOND_MIN = 1000000,
    PUTS_PER_CLOCK_READING = 256,
};

struct Sender {
    const char *topic;
    char *catalog;
    RecordFormat record_format;
    KafkaWriter *writer;
    int64_t message_bytes_max;
    bool in_parts;
    int64_t puts;          /* in this transaction */
    int64_t part_began_us; /* on the monotonic clock */
};

static bool describe_topic(Sender *sender, Kafka *kafka, Error **error)
{
    TopicInfo info;
    if (!topic_require_postings(kafka, sender->topic, &info, error))
        return false;
    /* A producer need not have the right to read settings; the broker then judges the size itself. */
    g_autoptr(GHashTable) settings = kafka_topic_settings(kafka, sender->topic, NULL);
    sender->message_bytes_max =
        settings ? kafka_setting_number(settings, "max.message.bytes", INT64_MAX) : INT64_MAX;
    return true;
}

Sender *sender_open(const Config *config, Kafka *kafka, const Application *application,
                    const SenderOptions *options, Error **error)
{
    g_autoptr(Sender) sender = g_new(Sender, 1);
    *sender = (Sender){application->topic, topic_catalog(config), config->record_format,
                       .in_parts = options->in_parts};
    if (!describe_topic(sender, kafka, error))
        return NULL;
    g_autofree char *id = g_strdup_printf("%s.post.%s.%s", config->name, application->name, options->role);
    /* No longer than it needs: the transaction of a killed call holds the topic's readers up until then. */
    int64_t seconds = MIN(TRANSACTION_SECONDS_MIN + options->bytes / BYTES_PER_SECOND_MIN, POST_SECONDS_MAX);
    WriterOptions writing = {
        .transactional_id = id, .queue_bytes = config->memory_bytes / 8, .timeout_us = seconds * SECOND_US};
    sender->writer = kafka_writer_new(kafka, &writing, error);
    return sender->writer ? g_steal_pointer(&sender) : NULL;
}

void sender_free(Sender *sender)
{
    if (sender == NULL)
        return;
    kafka_writer_free(sender->writer);
    g_free(sender->catalog);
    g_free(sender);
}

bool sender_check_size(const Sender *sender, Slice key, Slice value, Error **error)
{
    int64_t bytes = (int64_t)(key.size + value.size) + FRAMING_BYTES;
    if (bytes <= sender->message_bytes_max)
        return true;
    error_raise(error, ERROR_FAILED, "message_too_large",
                "the posting takes {bytes} bytes as a message, but the topic '{topic}' allows {limit}",
                fact_number("bytes", bytes), fact_text("topic", sender->topic),
                fact_number("limit", sender->message_bytes_max));
    return error_hint(error, "raise the topic's max.message.bytes");
}

bool sender_put(Sender *sender, Slice key, Slice value, Error **error)
{
    if (sender->puts++ == 0)
        sender->part_began_us = g_get_monotonic_time();
    Record record = {sender->topic, PARTITION_BY_KEY, key, value, NULL, 0};
    return kafka_writer_append(sender->writer, &record, NULL, error) &&
           (sender->puts % PUTS_PER_CLOCK_READING != 0 || sender_tend(sender, error));
}

bool sender_tend(Sender *sender, Error **error)
{
    return !sender->in_parts || sender->puts == 0 ||
           g_get_monotonic_time() - sender->part_began_us < EXTRACT_PART_SECONDS * SECOND_US ||
           sender_end_part(sender, error);
}

bool sender_end_part(Sender *sender, Error **error)
{
    return sender_commit(sender, error) && (kafka_writer_reusable(sender->writer) ||
                                            error_raise(error, ERROR_UNAVAILABLE, "commit_interrupted",
                                                        "Kafka was lost for a moment during a commit"));
}

bool sender_flush(Sender *sender, Error **error)
{
    return kafka_writer_flush(sender->writer, error);
}

bool sender_note(Sender *sender, const char *key, RecordType *type, const void *record, Error **error)
{
    if (sender->puts > 0 && !sender_flush(sender, error))
        return false;
    sender->puts = 0;
    if (record != NULL)
        return journal_append(sender->writer, (Journal){sender->catalog, 0}, key, type, sender->record_format,
                              record, NULL, error);
    return kafka_writer_append(sender->writer, &(Record){.topic = sender->catalog, .key = slice_of_text(key)},
                               NULL, error);
}

bool sender_commit(Sender *sender, Error **error)
{
    sender->puts = 0;
    return kafka_writer_commit(sender->writer, error);
}
