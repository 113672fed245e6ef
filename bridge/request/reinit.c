#include "request/reinit.h"

#include <inttypes.h>

#include "journal/agreement.h"
#include "journal/losses.h"
#include "journal/topic_plan.h"
#include "kafka/group.h"
#include "request/lookalikes.h"
#include "request/roster.h"
#include "request/rules.h"
#include "request/standing.h"
#include "setup/generation.h"

/* True too if no lane has started. Otherwise only the new configuration has the topic. */
static bool is_read(const GPtrArray *checkpoints, const char *topic)
{
    const Checkpoint *first = checkpoints->pdata[0];
    return first->topics->len == 0 || checkpoint_topic(first, topic) != NULL;
}

static int64_t staged_end(const GPtrArray *checkpoints, const char *topic, int32_t partition)
{
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        const InputMark *input = checkpoint_input(checkpoints->pdata[lane], topic, partition);
        if (input != NULL)
            return MAX(input->staged, input->offset);
    }
    return 0;
}

static bool count_unstaged(Kafka *kafka, const GPtrArray *checkpoints, const char *topic, Queued *queued,
                           Error **error)
{
    TopicInfo info;
    if (!kafka_describe_topic(kafka, topic, &info, error))
        return false;
    for (int32_t partition = 0; partition < info.partitions; partition++) {
        OffsetRange log;
        if (!kafka_offsets(kafka, topic, partition, &log, error))
            return false;
        queued->unstaged += MAX(log.end - MAX(log.start, staged_end(checkpoints, topic, partition)), 0);
    }
    return true;
}

bool reinit_count_queued(const Bridge *bridge, const Application *application, Queued *queued, Error **error)
{
    *queued = (Queued){0};
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    if (checkpoints == NULL)
        return false;
    for (guint lane = 0; lane < checkpoints->len; lane++)
        queued->staged += ((const Checkpoint *)checkpoints->pdata[lane])->status.postings;
    for (guint i = 0; i < application->topics->len; i++) {
        const char *topic = application->topics->pdata[i];
        if (is_read(checkpoints, topic) && !count_unstaged(bridge->kafka, checkpoints, topic, queued, error))
            return false;
    }
    return true;
}

static bool require_empty(const Bridge *bridge, const Application *application, Error **error)
{
    Queued queued;
    if (!reinit_count_queued(bridge, application, &queued, error))
        return false;
    if (queued.staged == 0 && queued.unstaged == 0)
        return true;
    error_raise(error, ERROR_REFUSED, "queue_not_empty",
                "the queue of {application} is not empty: {staged} postings are staged, and {unstaged} "
                "offsets are unstaged",
                fact_text("application", application->name), fact_number("staged", queued.staged),
                fact_number("unstaged", queued.unstaged));
    return error_hint(
        error, "stop the producers; then, under the old configuration, `deltaq serve` and `deltaq run %s`",
        application->name);
}

/* A node that is still there would put rows of the old structure behind the barrier. */
static bool require_unserved(const Bridge *bridge, const Application *application, Error **error)
{
    g_autofree char *group = group_of_nodes(bridge->config);
    g_autofree char *topic = topic_commands(bridge->config, application);
    for (int32_t lane = 0; lane < application->lanes; lane++) {
        g_autofree char *owner = NULL;
        if (!kafka_group_owner(bridge->kafka, group, topic, lane, &owner, error))
            return false;
        if (owner != NULL) {
            error_raise(error, ERROR_REFUSED, "old_structure_served",
                        "{node} still serves {application} with the old structure", fact_text("node", owner),
                        fact_text("application", application->name));
            return error_hint(error,
                              "stop all nodes first; one that was killed counts until its session ends");
        }
    }
    return true;
}

static bool require_booked(const Destination *destination, Subscription *subscription,
                           const DeltaQueue *queue, Error **error)
{
    if (!standing_refresh(destination, subscription, queue, error))
        return false;
    int64_t luws = pointer_luws_between(rules_booked(subscription), queue->cut);
    if (luws == 0)
        return true;
    error_raise(error, ERROR_REFUSED, "luws_not_booked",
                luws == 1 ? "the destination {destination} has not booked {luws} LUW of {datasource}"
                          : "the destination {destination} has not booked {luws} LUWs of {datasource}",
                fact_text("destination", destination->name), fact_number("luws", luws),
                fact_text("datasource", queue->datasource->name));
    return error_hint(error, "request and confirm a delta under the old configuration, or add --force");
}

typedef struct {
    const Bridge *bridge;
    const Application *application;
    bool force;
    const Versions *versions;
    GPtrArray *destinations; /* all that exist */
    GPtrArray *barriers;     /* of Pointer, one for each broken datasource */
} Acceptance;

static bool add_barrier(const Acceptance *acceptance, const char *datasource, Error **error)
{
    g_autoptr(DeltaQueue) queue = delta_queue_open(acceptance->bridge, datasource, error);
    if (queue == NULL)
        return false;
    /* Nobody can request the last LUWs of a datasource that was removed. */
    bool must_be_booked = !acceptance->force && versions_newest_has(acceptance->versions, datasource);
    for (guint i = 0; must_be_booked && i < acceptance->destinations->len; i++) {
        const Destination *destination = acceptance->destinations->pdata[i];
        Subscription *subscription = destination_subscription(destination, datasource);
        if (subscription != NULL && !require_booked(destination, subscription, queue, error))
            return false;
    }
    g_ptr_array_add(acceptance->barriers, pointer_copy(queue->cut));
    return true;
}

static bool add_barriers(const Acceptance *acceptance, const GPtrArray *differences, Error **error)
{
    for (guint i = 0; i < acceptance->application->datasources->len; i++) {
        const char *name = ((const Datasource *)acceptance->application->datasources->pdata[i])->name;
        if (differences_breach(differences, name) != NULL && !add_barrier(acceptance, name, error))
            return false;
    }
    return true;
}

static bool leave_destination(const Acceptance *acceptance, const Destination *destination, json_t *left,
                              Error **error)
{
    for (guint i = 0; i < acceptance->barriers->len; i++) {
        const char *datasource = ((const Pointer *)acceptance->barriers->pdata[i])->datasource;
        if (destination_subscription(destination, datasource) == NULL)
            continue;
        if (!roster_delete(acceptance->bridge, destination->name, datasource, error))
            return false;
        json_array_append_new(left,
                              json_pack("{ss ss}", "name", destination->name, "datasource", datasource));
    }
    return true;
}

/* An unfinished generation goes whole, since its cut lies before the barrier. */
static bool leave_setup(Setup *setup, void *context, G_GNUC_UNUSED Error **error)
{
    const GPtrArray *barriers = context;
    Generation *current = &setup->current;
    generation_reset(&setup->open);
    for (guint i = 0; i < barriers->len; i++) {
        const char *datasource = ((const Pointer *)barriers->pdata[i])->datasource;
        g_ptr_array_remove(current->cut, (void *)pointers_find(current->cut, datasource));
        g_ptr_array_remove(current->parts, (void *)parts_find(current->parts, datasource));
    }
    if (current->parts->len == 0)
        generation_reset(current);
    return true;
}

static json_t *summary_new(const Ledger *catalog, const Application *application, bool went_back,
                           Error **error)
{
    VersionCounts counts;
    if (!structures_count(catalog, application->name, &counts, error))
        return NULL;
    return json_pack("{ss si sb s[] s[]}", "application", application->name, "version", counts.versions,
                     "went_back", went_back, "datasources", "destinations");
}

/* The version comes last: until it is there, no node starts, and the whole can be done again. */
static json_t *carry_out(const Acceptance *acceptance, Ledger *catalog, Error **error)
{
    const Config *config = acceptance->bridge->config;
    json_auto_t *left = json_array();
    for (guint i = 0; i < acceptance->destinations->len; i++)
        if (!leave_destination(acceptance, acceptance->destinations->pdata[i], left, error))
            return NULL;
    if (!setup_change(catalog, config, acceptance->application, leave_setup, acceptance->barriers, error))
        return NULL;
    const Application *application = acceptance->application;
    RegisterOptions options = {.on_purpose = true, .barriers = acceptance->barriers};
    if (!structures_register(catalog, config, application, options, error))
        return NULL;
    json_t *summary =
        summary_new(catalog, application, versions_find_stale(acceptance->versions, application) > 0, error);
    if (summary == NULL)
        return NULL;
    json_object_set(summary, "destinations", left);
    for (guint i = 0; i < acceptance->barriers->len; i++)
        json_array_append_new(json_object_get(summary, "datasources"),
                              json_string(((const Pointer *)acceptance->barriers->pdata[i])->datasource));
    return summary;
}

/* The nodes follow by themselves, as after any compatible change. */
static json_t *go_back(const Bridge *bridge, Ledger *catalog, const Application *application, Error **error)
{
    if (!structures_register(catalog, bridge->config, application, (RegisterOptions){.on_purpose = true},
                             error))
        return NULL;
    return summary_new(catalog, application, true, error);
}

json_t *reinit_accept(const Bridge *bridge, const Application *application, bool force, Error **error)
{
    g_autoptr(Versions) versions = agreement_read_versions(bridge, application, error);
    g_autoptr(Ledger) catalog = versions ? catalog_open(bridge, error) : NULL;
    if (catalog == NULL)
        return NULL;
    g_autoptr(GPtrArray) differences = versions_compare_with(versions, application);
    bool compatible = differences_breach(differences, NULL) == NULL;
    if (compatible && versions_find_stale(versions, application) == 0)
        return summary_new(catalog, application, false, error);
    if (!agreement_require_upgraded(bridge->config, bridge->kafka, error) ||
        !losses_check_journals(bridge, catalog, application, error))
        return NULL;
    if (compatible)
        return go_back(bridge, catalog, application, error);
    if (!lookalikes_check(bridge->config, application, versions, error))
        return NULL;
    if (!require_empty(bridge, application, error) || !require_unserved(bridge, application, error))
        return NULL;
    g_autoptr(Ledger) requests = requests_open(bridge, error);
    g_autoptr(GPtrArray) destinations = requests ? destination_list(requests, error) : NULL;
    g_autoptr(GPtrArray) barriers = wire_list_new(&pointer_item);
    Acceptance acceptance = {.bridge = bridge,
                             .application = application,
                             .force = force,
                             .versions = versions,
                             .destinations = destinations,
                             .barriers = barriers};
    if (destinations == NULL || !add_barriers(&acceptance, differences, error))
        return NULL;
    return carry_out(&acceptance, catalog, error);
}
