#include "source/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/progress.h"
#include "kafka/writer.h"

#define QUEUE_BYTES (32 * MIB)
/* A broker's limit also counts the header of a record batch, 61 bytes, and the record's own. */
#define FRAMING_BYTES 80

/* In the file, each posting is this, its key and its value. */
typedef struct {
    size_t key_bytes;
    size_t value_bytes;
} Entry;

struct Outbox {
    char *source;
    FILE *file;
    int64_t count;
    int64_t bytes;
    int64_t largest_bytes;
    int64_t largest_line;
};

static bool fail_file(Error **error)
{
    const char *cause = g_strerror(errno);
    error_set(error, ERROR_FAILED, "cannot keep the postings in %s: %s", g_get_tmp_dir(), cause);
    return error_hint(error, "nothing was posted; set TMPDIR to a folder with room for them");
}

Outbox *outbox_new(const char *source, Error **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "deltaq-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    FILE *file = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+b") : NULL;
    if (file == NULL) {
        fail_file(error);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.source = g_strdup(source), .file = file};
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    if (outbox == NULL)
        return;
    fclose(outbox->file);
    g_free(outbox->source);
    g_free(outbox);
}

bool outbox_add(Outbox *outbox, int64_t line, Slice key, Slice value, Error **error)
{
    Entry entry = {key.size, value.size};
    if (fwrite(&entry, sizeof entry, 1, outbox->file) != 1 ||
        fwrite(key.data, 1, key.size, outbox->file) != key.size ||
        fwrite(value.data, 1, value.size, outbox->file) != value.size)
        return fail_file(error);
    int64_t bytes = (int64_t)(key.size + value.size);
    if (bytes > outbox->largest_bytes) {
        outbox->largest_bytes = bytes;
        outbox->largest_line = line;
    }
    outbox->bytes += bytes;
    outbox->count++;
    return true;
}

int64_t outbox_count(const Outbox *outbox)
{
    return outbox->count;
}

static bool check_topic(const Outbox *outbox, Kafka *kafka, const char *topic, Error **error)
{
    TopicInfo info;
    if (!kafka_describe_topic(kafka, topic, &info, error))
        return false;
    if (info.partitions == 0) {
        error_set(error, ERROR_FAILED, "the posting topic '%s' does not exist", topic);
        return error_hint(error, "create it with Kafka's tools; deltaq never creates a posting topic");
    }
    /* A producer need not have the right to read settings; the broker then judges the size itself. */
    g_autoptr(GHashTable) settings = kafka_topic_settings(kafka, topic, NULL);
    int64_t limit = settings ? kafka_setting_number(settings, "max.message.bytes", INT64_MAX) : INT64_MAX;
    if (outbox->largest_bytes + FRAMING_BYTES <= limit)
        return true;
    error_set(error, ERROR_FAILED,
              "%s:%" PRId64 ": the posting takes %" PRId64
              " bytes as a message, but the topic '%s' allows %" PRId64,
              outbox->source, outbox->largest_line, outbox->largest_bytes + FRAMING_BYTES, topic, limit);
    return error_hint(error, "nothing was posted; raise the topic's max.message.bytes");
}

static bool read_record(Outbox *outbox, Buffer *scratch, Record *record, Error **error)
{
    Entry entry;
    if (fread(&entry, sizeof entry, 1, outbox->file) != 1)
        return fail_file(error);
    size_t size = entry.key_bytes + entry.value_bytes;
    uint8_t *bytes = buffer_reserve(scratch, size);
    if (fread(bytes, 1, size, outbox->file) != size)
        return fail_file(error);
    record->key = slice_of(bytes, entry.key_bytes);
    record->value = slice_of(bytes + entry.key_bytes, entry.value_bytes);
    return true;
}

static bool send_all(Outbox *outbox, KafkaWriter *writer, const char *topic, Error **error)
{
    if (fseek(outbox->file, 0, SEEK_SET) != 0)
        return fail_file(error);
    g_auto(Progress) progress = progress_begin("postings sent", outbox->count);
    g_auto(Buffer) scratch = {0};
    Record record = {.topic = topic, .partition = PARTITION_BY_KEY};
    for (int64_t sent = 0; sent < outbox->count; sent++) {
        if (!read_record(outbox, &scratch, &record, error) ||
            !kafka_writer_append(writer, &record, NULL, error))
            return false;
        progress_update(&progress, sent + 1);
    }
    return kafka_writer_flush(writer, error);
}

static KafkaWriter *open_writer(const Outbox *outbox, Kafka *kafka, const char *bridge,
                                const char *application, Error **error)
{
    /* Random, so that two calls at once do not fence each other. */
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *id = g_strdup_printf("%s.post.%s.%s", bridge, application, random);
    /* No longer than it needs: the transaction of a killed call holds the topic's readers up until then. */
    int64_t seconds = MIN(30 + outbox->bytes / 1000000, POST_SECONDS_MAX);
    WriterOptions options = {
        .transactional_id = id, .queue_bytes = QUEUE_BYTES, .timeout_us = seconds * SECOND_US};
    return kafka_writer_new(kafka, &options, error);
}

bool outbox_post(Outbox *outbox, Kafka *kafka, const char *bridge, const Application *application,
                 Error **error)
{
    if (!check_topic(outbox, kafka, application->topic, error))
        return false;
    if (outbox->count == 0)
        return true;
    g_autoptr(KafkaWriter) writer = open_writer(outbox, kafka, bridge, application->name, error);
    if (writer == NULL || !send_all(outbox, writer, application->topic, error))
        return error_prefix(error, "nothing was posted");
    if (kafka_writer_commit(writer, error))
        return true;
    return error_hint(error,
                      "all of the postings or none may have arrived; look at the topic '%s' before you "
                      "post them again, or they may count twice",
                      application->topic);
}
