#include "lane/rejection.h"

#include <inttypes.h>

#include "base/limits.h"

/* Kafka's framing, our own headers, and the reason with its facts. */
#define OVERHEAD_BYTES (16 * KIB)

static void add_header(GArray *headers, const char *name, Slice value)
{
    MessageHeader header = {name, value};
    g_array_append_val(headers, header);
}

static bool append(Rejections *rejections, Slice key, Slice value, const GArray *headers, Error **error)
{
    Record record = {rejections->topic, rejections->partition, key, value, (MessageHeader *)headers->data,
                     headers->len};
    return kafka_writer_append(rejections->writer, &record, NULL, error);
}

/* The original headers go before ours, which `headers` holds. */
static bool append_whole(Rejections *rejections, Slice message, GArray *headers, Error **error)
{
    Slice key, value;
    g_autoptr(GArray) original = staged_get_headers(staged_get_message(message, &key, &value));
    g_array_prepend_vals(headers, original->data, original->len);
    return append(rejections, key, value, headers, error);
}

/* A posting that came compressed can be larger than any limit of its topic. */
static bool append_in_parts(Rejections *rejections, Slice message, size_t part_bytes, GArray *headers,
                            Error **error)
{
    size_t parts = (message.size + part_bytes - 1) / part_bytes;
    for (size_t i = 0; i < parts; i++) {
        g_autofree char *place = g_strdup_printf("%zu/%zu", i + 1, parts);
        add_header(headers, "deltaq.part", slice_of_text(place));
        Slice part = slice_of(message.data + i * part_bytes, MIN(part_bytes, message.size - i * part_bytes));
        if (!append(rejections, (Slice){0}, part, headers, error))
            return false;
        g_array_set_size(headers, headers->len - 1);
    }
    return true;
}

static bool read_limit(Rejections *rejections, Error **error)
{
    g_autoptr(GHashTable) settings = kafka_topic_settings(rejections->kafka, rejections->topic, error);
    if (settings == NULL)
        return false;
    /* A broker closes the connection on a request of 100 MiB, whatever the topic allows. */
    rejections->message_bytes =
        CLAMP(kafka_setting_number(settings, "max.message.bytes", MIB), 2 * OVERHEAD_BYTES, 96 * MIB);
    return true;
}

bool rejections_append(Rejections *rejections, const InputMark *source, const Staged *posting, Error **error)
{
    if (rejections->message_bytes == 0 && !read_limit(rejections, error))
        return false;
    Slice reason, message;
    staged_get_rejection(posting->body, &reason, &message);
    g_autofree char *partition = g_strdup_printf("%d", source->partition);
    g_autofree char *offset = g_strdup_printf("%" PRId64, posting->offset);
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    add_header(headers, "deltaq.reason", reason);
    Cause cause = staged_get_cause(posting);
    json_auto_t *facts = cause_facts(&cause);
    g_autofree char *facts_json = json_dumps(facts, JSON_COMPACT);
    add_header(headers, "deltaq.code", cause.code);
    add_header(headers, "deltaq.facts", slice_of_text(facts_json));
    add_header(headers, "deltaq.topic", slice_of_text(source->topic));
    add_header(headers, "deltaq.partition", slice_of_text(partition));
    add_header(headers, "deltaq.offset", slice_of_text(offset));
    size_t room_bytes = (size_t)(rejections->message_bytes - OVERHEAD_BYTES);
    return message.size <= room_bytes ? append_whole(rejections, message, headers, error)
                                      : append_in_parts(rejections, message, room_bytes, headers, error);
}
