/* The names of the bridge's topics, groups and transactional ids, and the settings that its topics need. */
#pragma once

#include "base/limits.h"
#include "config/config.h"
#include "kafka/kafka.h"

/* For so long a compacted topic keeps the record that deletes a key. */
#define JOURNAL_DELETE_RETENTION_US DAY_US
/* A topic must take messages of this size: a package, or a batch of smaller records. */
#define TOPIC_MESSAGE_BYTES_MIN MIB

/* The caller frees each name. */
char *topic_delta(const Config *config, const char *datasource);
char *topic_setup(const Config *config, const char *datasource);
char *topic_rejected(const Config *config, const Application *application);
char *topic_state(const Config *config, const Application *application);
char *topic_commands(const Config *config, const Application *application);
char *topic_events(const Config *config);
char *topic_catalog(const Config *config);
char *topic_requests(const Config *config);
char *group_of_nodes(const Config *config);
/* It has no members: lanes give it their positions, for lag tools. */
char *group_of_positions(const Config *config, const Application *application);
char *lane_transactional_id(const Config *config, const Application *application, int32_t lane);

typedef struct {
    char *name;
    int32_t partitions;
    GHashTable *settings;
    const char *purpose;
    bool may_expire;                      /* no guarantee rests on its settings */
    const Application *holds_postings_of; /* if it must take whatever that application's topic takes */
    bool carries_commands;
    bool carries_images; /* all rows of a document, in one record */
} PlannedTopic;

/* Of PlannedTopic. */
GPtrArray *topic_plan(const Config *config);
bool topic_is_compacted(const PlannedTopic *topic);
/* The number of a setting that is there. Kafka's -1, for no bound, is INT64_MAX. */
int64_t topic_setting_amount(GHashTable *settings, const char *name);
/* The names of the settings under which the existing topic could lose or refuse what the bridge writes. */
GPtrArray *topic_unsafe_settings(const PlannedTopic *topic, GHashTable *settings);
/* Creates those that are missing. One that has unsafe settings, or other partitions than `lanes` asks for, is
 * ERROR_REFUSED. Weak replication gets a warning, and so does each limit that follows from other settings. */
bool topic_plan_apply(const Config *config, Kafka *kafka, Error **error);
/* The same, but it adds the limits to `limits`, as topic_limits.h describes them. Without `creates`, a topic
 * that is missing is an error. */
bool topic_plan_review(const Config *config, Kafka *kafka, bool creates, json_t *limits, Error **error);

/* The largest value that the bridge may put into one record of its topic, under max.message.bytes. */
bool topic_value_bytes_max(Kafka *kafka, const char *topic, int64_t *bytes, Error **error);

/* Whether it is a posting topic, or has a name that the bridge keeps for itself. */
bool topic_is_in_use(const Config *config, const char *topic);

/* Describes a topic that must exist, or else says who makes it. */
bool topic_require_postings(Kafka *kafka, const char *topic, TopicInfo *info, Error **error);
bool topic_require_own(Kafka *kafka, const char *topic, TopicInfo *info, Error **error);
/* The errors of those two, for a caller that has seen for itself. */
bool topic_missing_postings(const char *topic, Error **error);
bool topic_missing_own(const char *topic, Error **error);
