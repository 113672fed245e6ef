#include "journal/topic_plan.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/topic_creation.h"
#include "journal/topic_limits.h"

#define DAY_MS (DAY_US / MILLISECOND_US)
/* A retention of so many milliseconds or bytes is as good as none. */
#define ENDLESS ((int64_t)1 << 50)
/* Readers catch up with compaction by themselves. Where the cluster allows a lag, it cannot even race them.
 */
#define COMPACTION_LAG_MS (5 * MINUTE_US / MILLISECOND_US)
/* For so long a broker may not know the settings of a topic that is new. */
#define NEW_TOPIC_US (10 * SECOND_US)

char *topic_delta(const Config *config, const char *datasource)
{
    return g_strdup_printf("%s.delta.%s", config->name, datasource);
}

char *topic_setup(const Config *config, const char *datasource)
{
    return g_strdup_printf("%s.setup.%s", config->name, datasource);
}

char *topic_catalog(const Config *config)
{
    return g_strdup_printf("%s.catalog", config->name);
}

char *topic_rejected(const Config *config, const Application *application)
{
    return g_strdup_printf("%s.rejected.%s", config->name, application->name);
}

char *topic_state(const Config *config, const Application *application)
{
    return g_strdup_printf("%s.state.%s", config->name, application->name);
}

char *topic_commands(const Config *config, const Application *application)
{
    return g_strdup_printf("%s.commands.%s", config->name, application->name);
}

char *topic_events(const Config *config)
{
    return g_strdup_printf("%s.events", config->name);
}

char *topic_requests(const Config *config)
{
    return g_strdup_printf("%s.requests", config->name);
}

char *group_of_nodes(const Config *config)
{
    return g_strdup_printf("%s.nodes", config->name);
}

char *group_of_positions(const Config *config, const Application *application)
{
    return g_strdup_printf("%s.%s", config->name, application->name);
}

char *lane_transactional_id(const Config *config, const Application *application, int32_t lane)
{
    return g_strdup_printf("%s.lane.%s.%d", config->name, application->name, lane);
}

bool topic_is_in_use(const Config *config, const char *topic)
{
    for (guint i = 0; i < config->applications->len; i++) {
        if (application_reads(config->applications->pdata[i], topic))
            return true;
    }
    return config_is_own_topic(config->name, topic);
}

static void planned_topic_free(void *item)
{
    PlannedTopic *topic = item;
    g_free(topic->name);
    g_hash_table_unref(topic->settings);
    g_free(topic);
}

static void set_number(PlannedTopic *topic, const char *name, int64_t value)
{
    g_hash_table_insert(topic->settings, (char *)name, g_strdup_printf("%" PRId64, value));
}

/* Takes `name`. Unless the caller says otherwise, nothing in the topic expires. */
static PlannedTopic *add_topic(GPtrArray *plan, char *name, int32_t partitions, const char *purpose)
{
    PlannedTopic *topic = g_new(PlannedTopic, 1);
    *topic = (PlannedTopic){name, partitions, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                            .purpose = purpose};
    g_hash_table_insert(topic->settings, "cleanup.policy", g_strdup("delete"));
    g_hash_table_insert(topic->settings, "unclean.leader.election.enable", g_strdup("false"));
    set_number(topic, "retention.ms", -1);
    set_number(topic, "retention.bytes", -1);
    set_number(topic, "max.message.bytes", TOPIC_MESSAGE_BYTES_MIN);
    /* What is trimmed or overwritten stays on the brokers' disks until its segment is closed. */
    set_number(topic, "segment.ms", DAY_MS);
    g_ptr_array_add(plan, topic);
    return topic;
}

static PlannedTopic *compacted(PlannedTopic *topic)
{
    g_hash_table_insert(topic->settings, "cleanup.policy", g_strdup("compact"));
    set_number(topic, "segment.bytes", 64 * MIB);
    /* Otherwise an erased document stays until half of the topic is new. */
    set_number(topic, "max.compaction.lag.ms", DAY_MS);
    return topic;
}

static void take_postings_of(PlannedTopic *topic, const Application *application, int64_t posting_bytes)
{
    topic->holds_postings_of = application;
    set_number(topic, "max.message.bytes", MIN(MAX(posting_bytes, POSTING_BYTES_MAX) + MIB, INT32_MAX));
}

static void add_application(GPtrArray *plan, const Config *config, const Application *application)
{
    int32_t lanes = application->lanes;
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        add_topic(plan, topic_delta(config, datasource->name), lanes, "the datasource's LUWs");
        add_topic(plan, topic_setup(config, datasource->name), 1, "the datasource's setup table");
    }
    PlannedTopic *rejected =
        add_topic(plan, topic_rejected(config, application), lanes, "postings that do not fit");
    take_postings_of(rejected, application, 0);
    rejected->may_expire = true;
    PlannedTopic *state =
        compacted(add_topic(plan, topic_state(config, application), lanes, "the lanes' journals"));
    set_number(state, "max.message.bytes", 5 * MIB);
    set_number(state, "delete.retention.ms", JOURNAL_DELETE_RETENTION_US / MILLISECOND_US);
    state->carries_images = application_derives(application);
    if (state->carries_images)
        set_number(state, "min.compaction.lag.ms", COMPACTION_LAG_MS);
    /* Compacted, so that a lane finds the last command of each kind however long it was away. */
    PlannedTopic *commands =
        add_topic(plan, topic_commands(config, application), lanes, "commands to the lanes");
    set_number(compacted(commands), "min.compaction.lag.ms", 7 * DAY_MS);
    set_number(commands, "max.compaction.lag.ms", 7 * DAY_MS);
    set_number(commands, "max.message.bytes", POSTING_BYTES_MAX + MIB);
    commands->carries_commands = true;
    commands->carries_images = state->carries_images;
}

static void add_ledger(GPtrArray *plan, char *name, const char *purpose)
{
    PlannedTopic *ledger = compacted(add_topic(plan, name, 1, purpose));
    /* It is read whole each time, and only closed segments are compacted. */
    set_number(ledger, "segment.bytes", 2 * MIB);
    set_number(ledger, "min.compaction.lag.ms", COMPACTION_LAG_MS);
}

GPtrArray *topic_plan(const Config *config)
{
    GPtrArray *plan = g_ptr_array_new_with_free_func(planned_topic_free);
    for (guint i = 0; i < config->applications->len; i++)
        add_application(plan, config, config->applications->pdata[i]);
    PlannedTopic *events = add_topic(plan, topic_events(config), 1, "events, as JSON");
    set_number(events, "retention.ms", 90 * DAY_MS);
    events->may_expire = true;
    add_ledger(plan, topic_catalog(config), "structures, setups, extractors and files");
    add_ledger(plan, topic_requests(config), "destinations and their requests");
    return plan;
}

bool topic_is_compacted(const PlannedTopic *topic)
{
    return g_str_equal(g_hash_table_lookup(topic->settings, "cleanup.policy"), "compact");
}

int64_t topic_setting_amount(GHashTable *settings, const char *name)
{
    int64_t number = kafka_setting_number(settings, name, -1);
    return number < 0 ? INT64_MAX : number;
}

static void require_same(GPtrArray *unsafe, const PlannedTopic *topic, GHashTable *settings, const char *name)
{
    const char *value = g_hash_table_lookup(settings, name);
    if (value != NULL && g_ascii_strcasecmp(value, g_hash_table_lookup(topic->settings, name)) != 0)
        g_ptr_array_add(unsafe, (char *)name);
}

static void require_at_least(GPtrArray *unsafe, GHashTable *settings, const char *name, int64_t least)
{
    if (topic_setting_amount(settings, name) < least)
        g_ptr_array_add(unsafe, (char *)name);
}

GPtrArray *topic_unsafe_settings(const PlannedTopic *topic, GHashTable *settings)
{
    GPtrArray *unsafe = g_ptr_array_new();
    if (topic->may_expire)
        return unsafe;
    require_same(unsafe, topic, settings, "cleanup.policy");
    require_same(unsafe, topic, settings, "unclean.leader.election.enable");
    if (!topic_is_compacted(topic)) {
        require_at_least(unsafe, settings, "retention.ms", ENDLESS);
        require_at_least(unsafe, settings, "retention.bytes", ENDLESS);
    }
    require_at_least(unsafe, settings, "max.message.bytes", TOPIC_MESSAGE_BYTES_MIN);
    require_at_least(unsafe, settings, "delete.retention.ms",
                     kafka_setting_number(topic->settings, "delete.retention.ms", 0));
    return unsafe;
}

/* Only warns: nothing is lost while the brokers are well, and moving replicas can take hours, for which a
 * refusal would keep a restarted bridge down. */
static bool check_replication(Kafka *kafka, const char *topic, GHashTable *settings, Error **error)
{
    Replication found;
    if (!kafka_replication(kafka, topic, &found, error))
        return false;
    int64_t in_sync = kafka_setting_number(settings, "min.insync.replicas", SAFE_IN_SYNC_REPLICAS);
    int32_t possible = MIN(found.brokers, SAFE_REPLICAS);
    if (found.replicas < possible)
        log_warning("the topic %s has a replication factor of %d, so a broker's failure can lose or stop it; "
                    "raise that to %d with kafka-reassign-partitions.sh",
                    topic, found.replicas, possible);
    else if (found.replicas >= SAFE_REPLICAS && in_sync < SAFE_IN_SYNC_REPLICAS)
        log_warning("the topic %s has min.insync.replicas=%" PRId64
                    ", so a commit may be on one broker alone; set it to %d",
                    topic, in_sync, SAFE_IN_SYNC_REPLICAS);
    else if (in_sync > 1 && in_sync >= found.replicas)
        log_warning("the topic %s has min.insync.replicas=%" PRId64
                    " and a replication factor of %d, so writing stops whenever one of its brokers does",
                    topic, in_sync, found.replicas);
    return true;
}

static bool check_settings(Kafka *kafka, const PlannedTopic *topic, GHashTable *settings, json_t *limits,
                           Error **error)
{
    g_autoptr(GPtrArray) unsafe = topic_unsafe_settings(topic, settings);
    if (unsafe->len == 0) {
        topic_limits_add(limits, topic, settings);
        return check_replication(kafka, topic->name, settings, error);
    }
    const char *name = unsafe->pdata[0];
    error_raise(error, ERROR_REFUSED, "topic_unsafe",
                "the topic {topic} has {setting}={value}, which could lose data",
                fact_text("topic", topic->name), fact_text("setting", name),
                fact_text("value", g_hash_table_lookup(settings, name)));
    return error_hint(error, "set it to %s; `deltaq topics` prints all that each topic needs",
                      (const char *)g_hash_table_lookup(topic->settings, name));
}

static bool check_existing(Kafka *kafka, const PlannedTopic *topic, const TopicInfo *info, json_t *limits,
                           Error **error)
{
    if (info->partitions != topic->partitions) {
        error_raise(error, ERROR_REFUSED, "topic_partitions_differ",
                    "the topic {topic} has {partitions} partitions, but the configuration needs {needed}",
                    fact_text("topic", topic->name), fact_number("partitions", info->partitions),
                    fact_number("needed", topic->partitions));
        return error_hint(error, "an application's topics have one partition per lane: set `lanes` to "
                                 "match, or add lanes with `deltaq lanes set APPLICATION N`");
    }
    g_autoptr(GHashTable) settings = kafka_topic_settings(kafka, topic->name, error);
    return settings != NULL && check_settings(kafka, topic, settings, limits, error);
}

/* A cluster may have kept a setting to itself, or passed over one in silence. */
static bool check_created(Kafka *kafka, const PlannedTopic *topic, json_t *limits, Error **error)
{
    for (int64_t since_us = g_get_monotonic_time();; g_usleep(20 * MILLISECOND_US)) {
        g_autoptr(Error) failure = NULL;
        g_autoptr(GHashTable) settings = kafka_topic_settings(kafka, topic->name, &failure);
        if (settings != NULL)
            return check_settings(kafka, topic, settings, limits, error);
        if (failure->kind != ERROR_FAILED || g_get_monotonic_time() - since_us >= NEW_TOPIC_US)
            return error_pass(error, &failure);
    }
}

static void fit_to_postings(Kafka *kafka, PlannedTopic *topic)
{
    const Application *application = topic->holds_postings_of;
    int64_t posting_bytes = 0;
    for (guint i = 0; application != NULL && i < application->topics->len; i++) {
        g_autoptr(GHashTable) input = kafka_topic_settings(kafka, application->topics->pdata[i], NULL);
        posting_bytes = MAX(posting_bytes, input ? kafka_setting_number(input, "max.message.bytes", 0) : 0);
        take_postings_of(topic, application, posting_bytes);
    }
}

bool topic_plan_review(const Config *config, Kafka *kafka, bool creates, json_t *limits, Error **error)
{
    g_autoptr(GPtrArray) plan = topic_plan(config);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (guint i = 0; i < plan->len; i++) {
        PlannedTopic *topic = plan->pdata[i];
        TopicInfo info;
        if (!kafka_describe_topic(kafka, topic->name, &info, error))
            return false;
        if (info.partitions == 0)
            g_ptr_array_add(missing, topic);
        else if (!check_existing(kafka, topic, &info, limits, error))
            return false;
    }
    g_autoptr(TopicCreator) creator = topic_creator_new(kafka);
    for (guint i = 0; i < missing->len; i++) {
        PlannedTopic *topic = missing->pdata[i];
        if (!creates)
            return topic_missing_own(topic->name, error);
        fit_to_postings(kafka, topic);
        if (!topic_create(creator, topic, error))
            return false;
        log_info("created the topic %s", topic->name);
        if (!check_created(kafka, topic, limits, error))
            return false;
    }
    return true;
}

bool topic_plan_apply(const Config *config, Kafka *kafka, Error **error)
{
    json_auto_t *limits = json_array();
    if (!topic_plan_review(config, kafka, true, limits, error))
        return false;
    for (size_t i = 0; i < json_array_size(limits); i++) {
        g_autofree char *text = topic_limit_text(json_array_get(limits, i));
        log_warning("%s", text);
    }
    return true;
}

bool topic_value_bytes_max(Kafka *kafka, const char *topic, int64_t *bytes, Error **error)
{
    g_autoptr(GHashTable) settings = kafka_topic_settings(kafka, topic, error);
    if (settings == NULL)
        return false;
    *bytes = topic_limits_value_bytes(settings);
    return true;
}

bool topic_missing_postings(const char *topic, Error **error)
{
    error_raise(error, ERROR_FAILED, "topic_missing", "the posting topic {topic} does not exist",
                fact_text("topic", topic));
    return error_hint(
        error, "deltaq never creates a posting topic: create it, or correct the application's `topic`");
}

bool topic_missing_own(const char *topic, Error **error)
{
    error_raise(error, ERROR_FAILED, "topic_missing", "the topic {topic} does not exist",
                fact_text("topic", topic));
    return error_hint(error,
                      "`deltaq serve` creates it when it starts, and so does `deltaq topics --create`");
}

bool topic_require_postings(Kafka *kafka, const char *topic, TopicInfo *info, Error **error)
{
    return kafka_describe_topic(kafka, topic, info, error) &&
           (info->partitions > 0 || topic_missing_postings(topic, error));
}

bool topic_require_own(Kafka *kafka, const char *topic, TopicInfo *info, Error **error)
{
    return kafka_describe_topic(kafka, topic, info, error) &&
           (info->partitions > 0 || topic_missing_own(topic, error));
}
