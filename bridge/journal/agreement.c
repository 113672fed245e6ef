#include "journal/agreement.h"

#include "config/variant.h"
#include "journal/losses.h"
#include "journal/topic_plan.h"
#include "kafka/group.h"

void agreement_free(Agreement *agreement)
{
    if (agreement == NULL)
        return;
    g_ptr_array_unref(agreement->versions);
    config_free(agreement->config);
    g_free(agreement->stale);
    g_free(agreement);
}

static Agreement *agreement_new(const Config *file)
{
    Agreement *agreement = g_new(Agreement, 1);
    *agreement = (Agreement){.config = variant_new(file),
                             .versions = g_ptr_array_new_with_free_func((GDestroyNotify)versions_free)};
    return agreement;
}

/* Refuses a catalog that is lost. `catalog` is NULL if there is no such topic. */
static Versions *read_versions(const Bridge *bridge, Ledger **catalog, const Application *application,
                               Error **error)
{
    VersionCounts counts = {0};
    if (*catalog != NULL && !structures_count(*catalog, application->name, &counts, error))
        return NULL;
    if (counts.versions == 0 && !losses_check_catalog(bridge, catalog, application, error))
        return NULL;
    return *catalog != NULL ? structures_get(*catalog, application, error) : versions_new();
}

Versions *agreement_read_versions(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    return catalog_open_if_there(bridge, &catalog, error)
               ? read_versions(bridge, &catalog, application, error)
               : NULL;
}

static bool refuse_stale(const Application *application, guint number, const Versions *versions,
                         Error **error)
{
    error_raise(
        error, ERROR_REFUSED, "configuration_stale",
        "the configuration has version {configured} of {application}, but the bridge runs version {newest}",
        fact_number("configured", number), fact_text("application", application->name),
        fact_number("newest", versions->list->len));
    return error_hint(error,
                      "use the configuration of that version; `deltaq schema history %s` shows what has "
                      "changed, and `deltaq schema accept %s` goes back on purpose",
                      application->name, application->name);
}

/* Neither version can be taken for what was meant. */
static bool refuse_edited_stale(const Application *application, guint number, Error **error)
{
    error_raise(error, ERROR_REFUSED, "configuration_stale",
                "the configuration of {application} looks like an edit of the earlier version {configured}: "
                "it takes back a later change of `fields`, `negate_when` or `time_units`",
                fact_text("application", application->name), fact_number("configured", number));
    return error_hint(error,
                      "make the edit in the newest configuration; or, if `deltaq schema check` lists just "
                      "what you want, `deltaq schema accept %s`",
                      application->name);
}

static bool replace_stale(Agreement *agreement, const Application *application, guint number,
                          const Versions *versions, Error **error)
{
    if (!versions_have_at(versions, number, application))
        return refuse_edited_stale(application, number, error);
    const Version *newest = versions_newest(versions);
    g_autoptr(Error) stale = NULL;
    refuse_stale(application, number, versions, &stale);
    /* Format 1 did not keep all of a version, and the file's other keys may not suit another `input`. */
    if (newest->settings == NULL ||
        !variant_redefine(agreement->config, newest->settings, newest->datasources, NULL))
        return error_pass(error, &stale);
    if (agreement->stale == NULL)
        agreement->stale = g_strdup_printf("%s, and that one counts; %s", stale->message, stale->hint);
    return true;
}

/* A setup belongs to its application, so under another one the datasource's state would lack those rows. */
static bool check_not_moved(const Bridge *bridge, const Ledger *catalog, const Versions *versions,
                            const Application *application, Error **error)
{
    for (guint i = 0; i < application->datasources->len; i++) {
        const char *name = datasource_at(application, i)->name;
        g_autofree char *owner = NULL, *topic = topic_setup(bridge->config, name);
        if (versions_newest_has(versions, name))
            continue;
        if (!structures_find_other_owner(catalog, application, name, &owner, error))
            return false;
        TopicInfo info = {0};
        OffsetRange log = {0};
        if ((owner != NULL && !kafka_describe_topic(bridge->kafka, topic, &info, error)) ||
            (info.partitions > 0 && !kafka_offsets(bridge->kafka, topic, 0, &log, error)))
            return false;
        if (log.end == 0)
            continue;
        error_raise(error, ERROR_REFUSED, "datasource_moved",
                    "the datasource {datasource} has a setup in the application {owner}, so it cannot move "
                    "to {application}",
                    fact_text("datasource", name), fact_text("owner", owner),
                    fact_text("application", application->name));
        return error_hint(error, "keep the application's name, or give the datasource a new name too");
    }
    return true;
}

/* Adds the file's next application to the agreement. */
static bool agree_on(Agreement *agreement, const Bridge *bridge, Ledger **catalog,
                     const Application *application, Error **error)
{
    Versions *versions = read_versions(bridge, catalog, application, error);
    if (versions == NULL)
        return false;
    g_ptr_array_add(agreement->versions, versions);
    if (*catalog != NULL && !versions_end_with(versions, application) &&
        !check_not_moved(bridge, *catalog, versions, application, error))
        return false;
    guint stale = versions_find_stale(versions, application);
    if (stale == 0)
        variant_keep(agreement->config);
    else if (!replace_stale(agreement, application, stale, versions, error))
        return false;
    const GPtrArray *agreed = agreement->config->applications;
    return structures_check(versions, agreed->pdata[agreed->len - 1], NULL, error);
}

static Agreement *agree(const Bridge *bridge, Ledger **catalog, const Application *only, Error **error)
{
    const Config *file = bridge->config;
    g_autoptr(Agreement) agreement = agreement_new(file);
    for (guint i = 0; i < file->applications->len; i++) {
        const Application *application = file->applications->pdata[i];
        if (only != NULL && only != application)
            variant_keep(agreement->config);
        else if (!agree_on(agreement, bridge, catalog, application, error))
            return NULL;
    }
    agreement->config->record_format = RECORD_FORMAT_1;
    if (*catalog != NULL && !structures_format(*catalog, &agreement->config->record_format, error))
        return NULL;
    return g_steal_pointer(&agreement);
}

bool agreement_require_upgraded(const Config *config, Kafka *kafka, Error **error)
{
    g_autofree char *group = group_of_nodes(config);
    g_autoptr(GHashTable) members = kafka_group_members(kafka, group, error);
    if (members == NULL)
        return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, members);
    for (gpointer instance, name; g_hash_table_iter_next(&each, &instance, &name);) {
        /* The instances of format 1 have no number. */
        const char *digits = (const char *)instance + strcspn(instance, "-0123456789");
        if (g_ascii_strtoll(digits, NULL, 10) >= RECORD_FORMAT_NEWEST)
            continue;
        error_raise(error, ERROR_REFUSED, CODE_UPGRADE_UNFINISHED,
                    "the node {node} runs an earlier release of deltaq", fact_text("node", name));
        return error_hint(error, "upgrade every node with the configuration as it is, and change that "
                                 "afterwards; a node that was killed counts until its session ends");
    }
    return true;
}

static bool is_all_recorded(const Agreement *agreement)
{
    for (guint i = 0; i < agreement->versions->len; i++) {
        if (!versions_end_with(agreement->versions->pdata[i], agreement->config->applications->pdata[i]))
            return false;
    }
    return true;
}

/* A node of an earlier release would not follow a change, so none is recorded beside it. */
static bool may_record(const Agreement *judged, Kafka *kafka, bool *allowed, Error **error)
{
    g_autoptr(Error) failure = NULL;
    *allowed = judged->config->record_format == RECORD_FORMAT_NEWEST ||
               agreement_require_upgraded(judged->config, kafka, &failure);
    if (*allowed || (error_is(failure, CODE_UPGRADE_UNFINISHED) && is_all_recorded(judged)))
        return true;
    error_prefix(&failure, "the configuration cannot be recorded");
    return error_pass(error, &failure);
}

static bool record(const Bridge *bridge, Ledger *catalog, Error **error)
{
    const Config *file = bridge->config;
    for (guint i = 0; i < file->applications->len; i++) {
        if (!structures_register(catalog, file, file->applications->pdata[i], (RegisterOptions){0}, error))
            return false;
    }
    return true;
}

Agreement *agreement_for_node(const Config *file, Kafka *kafka, Error **error)
{
    Bridge bridge = {.config = file, .kafka = kafka};
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_if_there(&bridge, &catalog, error))
        return NULL;
    g_autoptr(Agreement) judged = agree(&bridge, &catalog, NULL, error);
    bool recording;
    if (judged == NULL || !may_record(judged, kafka, &recording, error) ||
        !topic_plan_apply(judged->config, kafka, error))
        return NULL;
    if (!recording)
        return g_steal_pointer(&judged);
    if (catalog == NULL)
        catalog = catalog_open(&bridge, error);
    if (catalog == NULL || !record(&bridge, catalog, error))
        return NULL;
    /* Anew, since the catalog now has this node's changes, and perhaps another's. */
    g_autoptr(Agreement) agreement = agree(&bridge, &catalog, NULL, error);
    if (agreement == NULL ||
        !losses_note_requests(&(Bridge){.config = agreement->config, .kafka = kafka}, catalog, error))
        return NULL;
    return g_steal_pointer(&agreement);
}

Agreement *agreement_for_command(const Bridge *bridge, AgreementScope scope, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_stable(bridge, &catalog, error))
        return NULL;
    g_autoptr(Agreement) agreement = agree(bridge, &catalog, scope.only, error);
    if (agreement == NULL)
        return NULL;
    const GPtrArray *applications = bridge->config->applications;
    for (guint i = 0; catalog != NULL && scope.reads_journals && i < applications->len; i++) {
        const Application *application = applications->pdata[i];
        if ((scope.only == NULL || scope.only == application) &&
            !losses_check_journals(bridge, catalog, application, error))
            return NULL;
    }
    return g_steal_pointer(&agreement);
}

bool agreement_check_producer(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_stable(bridge, &catalog, error))
        return false;
    g_autoptr(Versions) versions = catalog ? structures_get(catalog, application, error) : versions_new();
    if (versions == NULL)
        return false;
    guint stale = versions_find_stale(versions, application);
    if (stale == 0)
        return structures_check(versions, application, NULL, error);
    if (!versions_have_at(versions, stale, application))
        return refuse_edited_stale(application, stale, error);
    for (guint later = stale; later < versions->list->len; later++) {
        if (((const Version *)versions->list->pdata[later])->barriers->len > 0)
            return refuse_stale(application, stale, versions, error);
    }
    return true;
}
