#include "node/identity.h"

#include <inttypes.h>

#include "codec/fingerprint.h"
#include "journal/agreement.h"
#include "journal/topic_plan.h"
#include "kafka/group.h"

char *node_instance(const Config *config)
{
    g_autofree char *place = g_strjoin("\n", g_get_host_name(), config->store, NULL);
    uint64_t digest = (uint64_t)config->keep_us;
    for (guint i = 0; i < config->applications->len; i++)
        digest += ((const Application *)config->applications->pdata[i])->digest;
    return g_strdup_printf(NODE_INSTANCE_FORMAT "%016" PRIx64 ".%016" PRIx64, RECORD_FORMAT_NEWEST,
                           fingerprint_of_bytes(slice_of_text(place)), digest);
}

bool node_find_disagreement(const Config *config, Kafka *kafka, char **problem, Error **error)
{
    *problem = NULL;
    g_autofree char *group = group_of_nodes(config), *ours = node_instance(config);
    g_autoptr(GHashTable) members = kafka_group_members(kafka, group, error);
    if (members == NULL)
        return false;
    g_autoptr(GString) others = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, members);
    for (gpointer instance, name; g_hash_table_iter_next(&each, &instance, &name);) {
        if (!g_str_has_suffix(instance, strchr(ours, '.')))
            g_string_append_printf(others, "%s%s", others->len > 0 ? ", " : "", (const char *)name);
    }
    if (others->len > 0)
        *problem =
            g_strdup_printf("the configuration of this node disagrees with that of %s, in `applications`, "
                            "a schema or `keep`; a lane follows the node that has it",
                            others->str);
    return true;
}
