/* Creates a planned topic with the nearest settings that the cluster allows. A cluster gives its rules only
 * as prose, so they are found by asking it to judge topics that it does not create. */
#pragma once

#include "journal/topic_plan.h"

/* It remembers what the cluster has granted. */
typedef struct TopicCreator TopicCreator;

TopicCreator *topic_creator_new(Kafka *kafka);
void topic_creator_free(TopicCreator *creator);

/* ERROR_REFUSED if the cluster does not even allow what keeps the topic's records. Any other setting may be
 * left to the cluster, so the caller must check what the topic has got. */
bool topic_create(TopicCreator *creator, const PlannedTopic *topic, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TopicCreator, topic_creator_free)
