#include "node/place.h"

#include <unistd.h>

#include "base/instant.h"
#include "base/log.h"
#include "journal/topic_plan.h"
#include "node/identity.h"

/* A node that is displaced more often, each time within a minute of the last, has a twin and gives up. */
#define REJOINS_MAX 3

struct Place {
    const Config *config;
    Kafka *kafka;
    Membership *membership;
    int rejoins_in_a_row;
    int64_t rejoined_at_us;
    char *disagreement;
    int64_t compared; /* the rebalance after which that was found */
};

static bool join(Place *place, Error **error)
{
    const Config *config = place->config;
    g_autoptr(GPtrArray) topics = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < config->applications->len; i++)
        g_ptr_array_add(topics, topic_commands(config, config->applications->pdata[i]));
    g_ptr_array_add(topics, NULL);
    g_autofree char *group = group_of_nodes(config);
    g_autofree char *instance = node_instance(config);
    g_autofree char *member = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    MembershipOptions options = {group, instance, member, (const char **)topics->pdata};
    place->membership = membership_join(place->kafka, &options, error);
    place->compared = 0;
    return place->membership != NULL;
}

Place *place_take(const Config *config, Kafka *kafka, Error **error)
{
    g_autoptr(Place) place = g_new(Place, 1);
    *place = (Place){.config = config, .kafka = kafka};
    return join(place, error) ? g_steal_pointer(&place) : NULL;
}

void place_leave(Place *place)
{
    membership_leave(place->membership);
    g_free(place->disagreement);
    g_free(place);
}

/* Kafka may give a node's place to the process that had it before: when that one's request comes late, or a
 * new coordinator has not heard of the change. */
static bool may_rejoin(Place *place)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us - place->rejoined_at_us >= MINUTE_US)
        place->rejoins_in_a_row = 0;
    place->rejoined_at_us = now_us;
    return ++place->rejoins_in_a_row <= REJOINS_MAX;
}

bool place_poll(Place *place, int64_t wait_us, Error **error)
{
    g_autoptr(Error) failure = NULL;
    if (membership_poll(place->membership, wait_us, &failure))
        return true;
    error_prefix(&failure, "the group of nodes");
    if (failure->kind != ERROR_FENCED || !may_rejoin(place))
        return error_pass(error, &failure);
    log_warning("%s; this node joins again", failure->message);
    membership_leave(place->membership);
    return join(place, error);
}

const Membership *place_membership(const Place *place)
{
    return place->membership;
}

bool place_compare_configurations(Place *place, const char **problem)
{
    int64_t rebalances = membership_rebalances(place->membership);
    g_autofree char *found = NULL;
    if (!membership_settled(place->membership) || place->compared == rebalances ||
        !node_find_disagreement(place->config, place->kafka, &found, NULL))
        return false;
    if (found != NULL && g_strcmp0(found, place->disagreement) != 0)
        log_warning("%s", found);
    else if (found == NULL && place->disagreement != NULL)
        log_info("all nodes have the same configuration again");
    g_free(place->disagreement);
    *problem = place->disagreement = g_steal_pointer(&found);
    place->compared = rebalances;
    return true;
}
