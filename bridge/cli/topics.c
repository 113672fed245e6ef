#include <stdio.h>

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/topic_plan.h"

static json_t *topic_json(const PlannedTopic *topic)
{
    json_t *settings = json_object();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(topic->settings), (GCompareFunc)strcmp);
    for (const GList *name = names; name != NULL; name = name->next)
        json_object_set_new(settings, name->data,
                            json_string(g_hash_table_lookup(topic->settings, name->data)));
    return json_pack("{ss si so ss}", "name", topic->name, "partitions", topic->partitions, "settings",
                     settings, "purpose", topic->purpose);
}

static void print_topics(const json_t *topics)
{
    for (size_t i = 0; i < json_array_size(topics); i++) {
        const char *name, *purpose;
        int partitions;
        json_t *settings, *value;
        json_unpack(json_array_get(topics, i), "{ss si so ss}", "name", &name, "partitions", &partitions,
                    "settings", &settings, "purpose", &purpose);
        printf("%s: %s\n    partitions=%d", name, purpose, partitions);
        json_object_foreach (settings, name, value)
            printf(" %s=%s", name, json_string_value(value));
        putchar('\n');
    }
}

static bool topics(Invocation *call, Error **error)
{
    const Config *config = invocation_config(call);
    if (invocation_flag(call, "create")) {
        Kafka *kafka = invocation_kafka(call, error);
        if (kafka == NULL || !topic_plan_apply(config, kafka, error))
            return false;
    }
    g_autoptr(GPtrArray) plan = topic_plan(config);
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < plan->len; i++)
        json_array_append_new(list, topic_json(plan->pdata[i]));
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "topics", list));
    else
        print_topics(list);
    return true;
}

const Command topics_command = {
    .name = "topics",
    .summary = "print the topics that the bridge needs, with their settings",
    .details =
        "Needs no broker, unless it is to create them. `serve` creates those that are missing too. Posting "
        "topics are yours, and are not listed.",
    .options = {{"create", OPTION_FLAG, NULL, NULL, "create those that are missing"}},
    .example = "deltaq topics --create",
    .run = topics,
};
