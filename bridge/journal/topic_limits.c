#include "journal/topic_limits.h"

#include <inttypes.h>

#include "base/limits.h"

/* Kafka's framing, and the longest of our keys. */
#define RECORD_OVERHEAD_BYTES (16 * KIB)
/* What shares a record with a document's rows: its version, or in a command their schema. */
#define IMAGE_OVERHEAD_BYTES (80 * KIB)

typedef struct {
    json_t *limits;
    const PlannedTopic *topic;
    GHashTable *settings;
} Review;

int64_t topic_limits_value_bytes(GHashTable *settings)
{
    int64_t message_bytes = kafka_setting_number(settings, "max.message.bytes", INT32_MAX);
    return MAX(message_bytes, TOPIC_MESSAGE_BYTES_MIN) - RECORD_OVERHEAD_BYTES;
}

static void add(const Review *review, const char *setting, const char *text)
{
    const char *value = g_hash_table_lookup(review->settings, setting);
    json_t *topic = json_string(review->topic->name);
    for (size_t i = 0; i < json_array_size(review->limits); i++) {
        const json_t *limit = json_array_get(review->limits, i);
        if (g_str_equal(facts_text(limit, "limit"), text) && g_str_equal(facts_text(limit, "value"), value)) {
            json_array_append_new(json_object_get(limit, "topics"), topic);
            return;
        }
    }
    json_array_append_new(review->limits, json_pack("{ss ss ss s[o]}", "setting", setting, "value", value,
                                                    "limit", text, "topics", topic));
}

/* Below zero if the topic has less than was planned, and zero if either says nothing. */
static int compare(const Review *review, const char *setting)
{
    if (!g_hash_table_contains(review->topic->settings, setting) ||
        g_hash_table_lookup(review->settings, setting) == NULL)
        return 0;
    int64_t planned = topic_setting_amount(review->topic->settings, setting);
    int64_t found = topic_setting_amount(review->settings, setting);
    return (found > planned) - (found < planned);
}

static void add_size(const Review *review, const char *what, int64_t bytes, const char *consequence)
{
    g_autofree char *text = g_strdup_printf("%s more than %" PRId64 " bytes %s", what, bytes, consequence);
    add(review, "max.message.bytes", text);
}

static void review_size(const Review *review)
{
    const PlannedTopic *topic = review->topic;
    int64_t value_bytes = topic_limits_value_bytes(review->settings);
    int64_t image_bytes = value_bytes - IMAGE_OVERHEAD_BYTES;
    bool limits_images = topic->carries_images && image_bytes < IMAGE_BYTES_MAX;
    if (topic->holds_postings_of != NULL)
        add_size(review, "a rejected posting of", value_bytes, "is copied there in parts");
    else if (topic->carries_commands)
        add_size(review, "a posting of", value_bytes, "may be too large for `held replace`");

    if (limits_images && topic->carries_commands)
        add_size(review, "a loaded document whose rows take", image_bytes, "may make `setup finish` fail");
    else if (limits_images)
        add_size(review, "a document whose rows take", image_bytes, "may be held");
}

void topic_limits_add(json_t *limits, const PlannedTopic *topic, GHashTable *settings)
{
    Review review = {.limits = limits, .topic = topic, .settings = settings};
    if (compare(&review, "max.message.bytes") < 0)
        review_size(&review);
    if (compare(&review, "segment.ms") > 0)
        add(&review, "segment.ms", "what is trimmed or erased can stay on the brokers' disks for that long");
    if (compare(&review, "segment.bytes") > 0)
        add(&review, "segment.bytes",
            "that much can wait for compaction, which slows a reading of the whole topic");
    if (compare(&review, "max.compaction.lag.ms") > 0)
        add(&review, "max.compaction.lag.ms", "what is erased stays until the broker chooses to compact it");
    if (topic->may_expire && compare(&review, "retention.ms") < 0)
        add(&review, "retention.ms", "messages there expire sooner, though nothing is booked from them");
}

char *topic_limit_text(const json_t *limit)
{
    const json_t *topics = json_object_get(limit, "topics");
    size_t count = json_array_size(topics);
    GString *text = g_string_new(json_string_value(json_array_get(topics, 0)));
    if (count > 1)
        g_string_append_printf(text, " and %zu more", count - 1);
    g_string_append_printf(text, " %s %s=%s, so %s", count > 1 ? "have" : "has", facts_text(limit, "setting"),
                           facts_text(limit, "value"), facts_text(limit, "limit"));
    return g_string_free(text, false);
}
