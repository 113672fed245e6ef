#include "journal/structures.h"

#include "journal/topic_plan.h"

Ledger *catalog_open(const Bridge *bridge, Error **error)
{
    return ledger_open(bridge, topic_catalog(bridge->config), NULL, error);
}

bool catalog_open_if_there(const Bridge *bridge, Ledger **catalog, Error **error)
{
    g_autofree char *topic = topic_catalog(bridge->config);
    TopicInfo info;
    return kafka_describe_topic(bridge->kafka, topic, &info, error) &&
           (info.partitions == 0 || (*catalog = catalog_open(bridge, error)) != NULL);
}

Ledger *catalog_open_or_create(const Bridge *bridge, Error **error)
{
    g_autofree char *topic = topic_catalog(bridge->config);
    TopicInfo info;
    bool there = kafka_describe_topic(bridge->kafka, topic, &info, error) &&
                 (info.partitions > 0 || topic_plan_apply(bridge->config, bridge->kafka, error));
    return there ? catalog_open(bridge, error) : NULL;
}

static char *key_of(const Application *application)
{
    return g_strconcat("structures/", application->name, NULL);
}

Versions *structures_get(const Ledger *catalog, const Application *application, Error **error)
{
    g_autofree char *key = key_of(application);
    return versions_decode(ledger_get(catalog, key), error);
}

Versions *structures_read(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_if_there(bridge, &catalog, error))
        return NULL;
    return catalog ? structures_get(catalog, application, error) : versions_decode((Slice){0}, error);
}

Pointer *structures_barrier(const Ledger *catalog, const Application *application, const char *datasource,
                            Error **error)
{
    g_autoptr(Versions) versions = structures_get(catalog, application, error);
    if (versions == NULL)
        return NULL;
    const Pointer *barrier = versions_barrier(versions, datasource);
    return barrier ? pointer_copy(barrier) : pointer_new(datasource, "");
}

char *structures_way_on(const Application *application)
{
    return g_strdup_printf(
        "undo the change; or stop the producers, empty the queue under the old configuration (`deltaq run "
        "%s`), "
        "let the destinations book their deltas, stop the nodes, and accept a new init under the new "
        "configuration (`deltaq schema accept %s`)",
        application->name, application->name);
}

static bool check(const Versions *versions, const Application *application, const GPtrArray *barriers,
                  Error **error)
{
    g_autoptr(GPtrArray) differences =
        versions_compare(versions, versions->list->len, application->datasources, application->encoding);
    for (guint i = 0; i < differences->len; i++) {
        const Difference *difference = differences->pdata[i];
        if (difference->compatible || (barriers != NULL && pointers_find(barriers, difference->datasource)))
            continue;
        g_autofree char *text = difference_text(difference);
        g_autofree char *way_on = structures_way_on(application);
        error_set(error, ERROR_REFUSED, "incompatible structure change in %s: %s", application->name, text);
        return error_hint(error, "%s; `deltaq schema check` lists all changes", way_on);
    }
    return true;
}

bool structures_check(const Bridge *bridge, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_if_there(bridge, &catalog, error))
        return false;
    for (guint i = 0; catalog != NULL && i < bridge->config->applications->len; i++) {
        const Application *application = bridge->config->applications->pdata[i];
        g_autoptr(Versions) versions = structures_get(catalog, application, error);
        if (versions == NULL || !check(versions, application, NULL, error))
            return false;
    }
    return true;
}

typedef struct {
    const Application *application;
    const GPtrArray *barriers;
    Versions *versions;
} Registration;

/* A change of `encoding` alone can call for a barrier. */
static bool is_registered(const Versions *versions, const Application *application)
{
    return versions_end_with(versions, application) && check(versions, application, NULL, NULL);
}

static bool apply_registration(Ledger *catalog, void *context, Error **error)
{
    Registration *registration = context;
    const Application *application = registration->application;
    versions_free(registration->versions);
    Versions *versions = registration->versions = structures_get(catalog, application, error);
    if (versions == NULL || !check(versions, application, registration->barriers, error))
        return false;
    /* Another node may have come first. */
    if (!is_registered(versions, application))
        versions_add(versions, application, registration->barriers, g_get_real_time());
    g_autofree char *key = key_of(application);
    return ledger_put(catalog, key, &versions_type, versions, error);
}

Versions *structures_register(Ledger *catalog, const Config *config, const Application *application,
                              const GPtrArray *barriers, Error **error)
{
    Registration registration = {application, barriers, structures_get(catalog, application, error)};
    if (registration.versions == NULL || is_registered(registration.versions, application))
        return registration.versions;
    g_autofree char *id = g_strdup_printf("%s.structures.%s", config->name, application->name);
    if (!ledger_change(catalog, &(LedgerChange){id, LEDGER_TIMEOUT_US, apply_registration, &registration},
                       error))
        g_clear_pointer(&registration.versions, versions_free);
    return registration.versions;
}
