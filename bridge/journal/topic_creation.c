#include "journal/topic_creation.h"

#include <inttypes.h>

#include "base/limits.h"

#define HOUR_MS (HOUR_US / MILLISECOND_US)

/* How far a number may give way, and how exactly the cluster's bound is sought. Beyond that, and for other
 * settings, the cluster's default takes the place of one that is refused. */
typedef struct {
    const char *name;
    int64_t furthest;
    int64_t unit;
} Leeway;

static const Leeway leeways[] = {
    {.name = "max.message.bytes", .furthest = TOPIC_MESSAGE_BYTES_MIN, .unit = KIB},
    {.name = "segment.bytes", .furthest = 1024 * MIB, .unit = MIB},
    {.name = "segment.ms", .furthest = HOUR_MS * 24 * 7, .unit = HOUR_MS},
    {.name = "max.compaction.lag.ms", .furthest = HOUR_MS * 24 * 30, .unit = HOUR_MS},
};

struct TopicCreator {
    Kafka *kafka;
    GHashTable *granted; /* from "NAME=WISH" to the value, or to NULL for the cluster's default */
};

/* The settings that the cluster has allowed so far for one topic. */
typedef struct {
    Kafka *kafka;
    const PlannedTopic *topic;
    GHashTable *settings;
} Draft;

TopicCreator *topic_creator_new(Kafka *kafka)
{
    TopicCreator *creator = g_new(TopicCreator, 1);
    *creator = (TopicCreator){.kafka = kafka,
                              .granted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return creator;
}

void topic_creator_free(TopicCreator *creator)
{
    if (creator == NULL)
        return;
    g_hash_table_unref(creator->granted);
    g_free(creator);
}

static void draft_set(const Draft *draft, const char *name, const char *value)
{
    if (value == NULL)
        g_hash_table_remove(draft->settings, name);
    else
        g_hash_table_insert(draft->settings, (char *)name, g_strdup(value));
}

/* The draft takes the value if the cluster allows it. */
static bool propose(const Draft *draft, const char *name, const char *value, bool *allowed, Error **error)
{
    g_autofree char *before = g_strdup(g_hash_table_lookup(draft->settings, name));
    draft_set(draft, name, value);
    g_autoptr(Error) failure = NULL;
    *allowed = kafka_try_topic(draft->kafka, draft->topic->name, draft->topic->partitions, draft->settings,
                               &failure);
    if (*allowed)
        return true;
    draft_set(draft, name, before);
    return error_is(failure, "topic_not_allowed") || error_pass(error, &failure);
}

static bool propose_units(const Draft *draft, const Leeway *leeway, int64_t units, bool *allowed,
                          Error **error)
{
    g_autofree char *value = g_strdup_printf("%" PRId64, units * leeway->unit);
    return propose(draft, leeway->name, value, allowed, error);
}

static bool seek_bound(const Draft *draft, const Leeway *leeway, Error **error)
{
    int64_t bad = kafka_setting_number(draft->topic->settings, leeway->name, 0) / leeway->unit;
    int64_t good = leeway->furthest / leeway->unit;
    bool allowed;
    if (!propose_units(draft, leeway, good, &allowed, error))
        return false;
    if (!allowed)
        return true;
    while (ABS(good - bad) > 1) {
        int64_t middle = (good + bad) / 2;
        if (!propose_units(draft, leeway, middle, &allowed, error))
            return false;
        if (allowed)
            good = middle;
        else
            bad = middle;
    }
    return true;
}

static bool seek_nearest(const Draft *draft, const char *name, const char *wish, Error **error)
{
    bool allowed;
    if (!propose(draft, name, wish, &allowed, error))
        return false;
    for (size_t i = 0; !allowed && i < G_N_ELEMENTS(leeways); i++) {
        if (g_str_equal(name, leeways[i].name))
            return seek_bound(draft, &leeways[i], error);
    }
    return true;
}

static bool settle(TopicCreator *creator, const Draft *draft, const char *name, Error **error)
{
    const char *wish = g_hash_table_lookup(draft->topic->settings, name);
    g_autofree char *key = g_strconcat(name, "=", wish, NULL);
    void *earlier;
    if (g_hash_table_lookup_extended(creator->granted, key, NULL, &earlier)) {
        /* A cluster's rules may differ from topic to topic. */
        bool allowed = earlier == NULL;
        if (earlier != NULL && !propose(draft, name, earlier, &allowed, error))
            return false;
        if (allowed)
            return true;
    }
    if (!seek_nearest(draft, name, wish, error))
        return false;
    g_hash_table_insert(creator->granted, g_steal_pointer(&key),
                        g_strdup(g_hash_table_lookup(draft->settings, name)));
    return true;
}

/* No usual default would do for these, and a topic that exists may be written to. */
static bool begin_draft(const Draft *draft, Error **error)
{
    const PlannedTopic *topic = draft->topic;
    const char *name = topic_is_compacted(topic) ? "cleanup.policy" : "retention.ms";
    const char *value = g_hash_table_lookup(topic->settings, name);
    if (!topic->may_expire)
        draft_set(draft, name, value);
    g_autoptr(Error) failure = NULL;
    if (kafka_try_topic(draft->kafka, topic->name, topic->partitions, draft->settings, &failure))
        return true;
    if (error_is(failure, "topic_not_allowed") && !topic->may_expire)
        error_hint(
            &failure,
            "without %s=%s it could lose data: have the cluster's administrator allow that, or make the "
            "topics that `deltaq topics` prints",
            name, value);
    return error_pass(error, &failure);
}

bool topic_create(TopicCreator *creator, const PlannedTopic *topic, Error **error)
{
    g_autoptr(Error) failure = NULL;
    if (kafka_create_topic(creator->kafka, topic->name, topic->partitions, topic->settings, &failure))
        return true;
    if (!error_is(failure, "topic_not_allowed"))
        return error_pass(error, &failure);

    g_autoptr(GHashTable) settings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Draft draft = {.kafka = creator->kafka, .topic = topic, .settings = settings};
    if (!begin_draft(&draft, error))
        return false;
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(topic->settings), (GCompareFunc)strcmp);
    for (const GList *name = names; name != NULL; name = name->next) {
        if (!g_hash_table_contains(settings, name->data) && !settle(creator, &draft, name->data, error))
            return false;
    }
    return kafka_create_topic(creator->kafka, topic->name, topic->partitions, settings, error);
}
