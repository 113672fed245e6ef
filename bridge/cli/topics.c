#include <stdio.h>

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/acl_plan.h"
#include "journal/event.h"
#include "journal/topic_limits.h"
#include "journal/topic_plan.h"

static json_t *topic_json(const PlannedTopic *topic)
{
    json_t *settings = json_object();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(topic->settings), (GCompareFunc)strcmp);
    for (const GList *name = names; name != NULL; name = name->next)
        json_object_set_new(settings, name->data,
                            json_string(g_hash_table_lookup(topic->settings, name->data)));
    return json_pack("{ss si si si so ss}", "name", topic->name, "partitions", topic->partitions, "replicas",
                     SAFE_REPLICAS, "min_insync_replicas", SAFE_IN_SYNC_REPLICAS, "settings", settings,
                     "purpose", topic->purpose);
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
    printf("\nEach has %d replicas and min.insync.replicas=%d, where the cluster has that many brokers.\n\n",
           SAFE_REPLICAS, SAFE_IN_SYNC_REPLICAS);
}

/* `limits` is NULL if the cluster was not asked. */
static void print_limits(const json_t *limits)
{
    if (limits == NULL)
        printf("A cluster may allow less. The topics need only their cleanup.policy, retention.ms, "
               "retention.bytes,\n"
               "delete.retention.ms and unclean.leader.election.enable, and a max.message.bytes of "
               "%" G_GINT64_FORMAT ".\n"
               "`deltaq topics --check` says which limits follow from the settings that they have.\n",
               TOPIC_MESSAGE_BYTES_MIN);
    else if (json_array_size(limits) == 0)
        puts("No limit follows from the settings that the topics have.");
    for (size_t i = 0; i < json_array_size(limits); i++) {
        g_autofree char *text = topic_limit_text(json_array_get(limits, i));
        printf("Limit: %s.\n", text);
    }
    putchar('\n');
}

static json_t *acl_json(const Acl *acl, const char *role, const char *principal)
{
    json_t *operations = json_array();
    for (unsigned i = 0; acl_operation_names[i] != NULL; i++) {
        if (acl->operations & (1U << i))
            json_array_append_new(operations, json_string(acl_operation_names[i]));
    }
    return json_pack("{ss ss ss ss ss so}", "role", role, "principal", principal, "type", acl->type, "name",
                     acl->name, "pattern", acl->prefixed ? "prefixed" : "literal", "operations", operations);
}

/* Kafka would take "*" for every resource, and its tool a blank for the end of a name. */
static bool check_names(const Invocation *call, const char *option, Error **error)
{
    for (const char *const *name = invocation_texts(call, option); *name != NULL; name++) {
        if (!g_regex_match_simple("^[[:graph:]]+$", *name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) ||
            strpbrk(*name, "*{") != NULL) {
            g_autofree char *problem = g_strdup_printf("--%s takes one whole name, in ASCII", option);
            return invocation_misused(call, problem, error);
        }
    }
    return true;
}

static bool list_acls(const Invocation *call, json_t *list, Error **error)
{
    const Config *config = invocation_config(call);
    const char *application = invocation_text(call, "application");
    const char *principal = invocation_text(call, "principal");
    AclScope scope = {NULL, invocation_texts(call, "destination"), invocation_texts(call, "group"),
                      invocation_texts(call, "sink")};
    int chosen = -1;
    if (!invocation_choice(call, "role", role_names, &chosen, error) ||
        !check_names(call, "destination", error) || !check_names(call, "group", error) ||
        !check_names(call, "sink", error) ||
        (application != NULL && (scope.application = config_application(config, application, error)) == NULL))
        return false;
    if (principal != NULL &&
        (chosen < 0 || !g_utf8_validate(principal, -1, NULL) ||
         !g_regex_match_simple("^\\w+:[^[:cntrl:]]+$", principal, G_REGEX_DOLLAR_ENDONLY, 0)))
        return invocation_misused(call, "--principal needs --role, and the form User:NAME", error);
    for (int role = 0; role < ROLE_COUNT; role++) {
        g_autofree char *usual = g_strdup_printf("User:%s-%s", config->name, role_names[role]);
        g_autoptr(GPtrArray) acls = acl_plan(config, (Role)role, &scope);
        for (guint i = 0; i < acls->len && (chosen < 0 || chosen == role); i++)
            json_array_append_new(list,
                                  acl_json(acls->pdata[i], role_names[role], principal ? principal : usual));
    }
    return true;
}

static void print_acl_table(const json_t *acls)
{
    g_autoptr(Table) table = table_new("ROLE", "TYPE", "NAME", "PATTERN", "OPERATIONS", NULL);
    for (size_t i = 0; i < json_array_size(acls); i++)
        table_add_members(table, json_array_get(acls, i), "role", "type", "name", "pattern", "operations",
                          NULL);
    table_print(table, stdout);
}

/* Each line starts a JVM, so resources that get the same operations share one. */
static void print_acl_arguments(const json_t *acls)
{
    g_autoptr(json_t) lines = json_object();
    for (size_t i = 0; i < json_array_size(acls); i++) {
        const json_t *acl = json_array_get(acls, i);
        const json_t *operations = json_object_get(acl, "operations");
        g_autofree char *principal = g_shell_quote(event_text(acl, "principal"));
        g_autofree char *name = g_shell_quote(event_text(acl, "name"));
        g_autoptr(GString) grant = g_string_new(NULL);
        g_string_printf(grant, "--add --allow-principal %s --resource-pattern-type %s", principal,
                        event_text(acl, "pattern"));
        for (size_t k = 0; k < json_array_size(operations); k++)
            g_string_append_printf(grant, " --operation %s",
                                   json_string_value(json_array_get(operations, k)));
        const char *earlier = event_text(lines, grant->str);
        json_object_set_new(
            lines, grant->str,
            json_sprintf("%s --%s %s", earlier ? earlier : "", event_text(acl, "type"), name));
    }
    const char *grant;
    const json_t *resources;
    json_object_foreach (lines, grant, resources)
        printf("%s%s\n", grant, json_string_value(resources));
}

static bool topics(Invocation *call, Error **error)
{
    const Config *config = invocation_config(call);
    g_autoptr(json_t) acls = json_array();
    if (!list_acls(call, acls, error))
        return false;
    bool creates = invocation_flag(call, "create");
    g_autoptr(json_t) limits = NULL;
    if (creates || invocation_flag(call, "check")) {
        limits = json_array();
        Kafka *kafka = invocation_kafka(call, error);
        if (kafka == NULL || !topic_plan_review(config, kafka, creates, limits, error))
            return false;
    }
    g_autoptr(GPtrArray) plan = topic_plan(config);
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < plan->len; i++)
        json_array_append_new(list, topic_json(plan->pdata[i]));
    if (invocation_json(call)) {
        invocation_print_json(call, json_pack("{sO sO* sO}", "topics", list, "limits", limits, "acls", acls));
    } else if (invocation_flag(call, "kafka-acls")) {
        print_acl_arguments(acls);
    } else {
        if (invocation_text(call, "role") == NULL) {
            print_topics(list);
            print_limits(limits);
        }
        print_acl_table(acls);
    }
    return true;
}

const Command topics_command = {
    .name = "topics",
    .summary = "print the topics that the bridge needs, and the least ACLs for each role",
    .details = "Needs no broker, unless it is to create or check the topics. `serve` creates those that are "
               "missing too. "
               "Posting topics are yours, and are listed only among the ACLs.",
    .options =
        {{"create", OPTION_FLAG, NULL, NULL, "create the topics that are missing, and check the others"},
         {"check", OPTION_FLAG, NULL, NULL,
          "check the topics, and say which limits follow from their settings"},
         {"role", OPTION_TEXT, "ROLE", NULL,
          "only the ACLs of bridge, producer, destination, operator or consumer"},
         {"application", OPTION_TEXT, "APPLICATION", NULL, "allow only this one, except to the bridge"},
         {"destination", OPTION_TEXTS, "NAME", NULL, "allow requests only for this destination"},
         {"sink", OPTION_TEXTS, "TOPIC", NULL, "allow requests to write to this topic"},
         {"group", OPTION_TEXTS, "GROUP", NULL,
          "a consumer's group, instead of all that start with NAME.consumer."},
         {"principal", OPTION_TEXT, "PRINCIPAL", NULL, "who has the role, instead of User:NAME-ROLE"},
         {"kafka-acls", OPTION_FLAG, NULL, NULL, "print the ACLs as lines of arguments for kafka-acls.sh"}},
    .example = "deltaq topics --role producer --principal User:webshop --kafka-acls",
    .run = topics,
};
