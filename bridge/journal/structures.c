#include "journal/structures.h"

#include "base/log.h"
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

bool catalog_open_stable(const Bridge *bridge, Ledger **catalog, Error **error)
{
    g_autofree char *topic = topic_catalog(bridge->config);
    TopicInfo info;
    if (!kafka_describe_topic(bridge->kafka, topic, &info, error))
        return false;
    if (info.partitions == 0)
        return true;
    *catalog = ledger_open_stable(bridge, g_steal_pointer(&topic), error);
    return *catalog != NULL;
}

Ledger *catalog_open_or_create(const Bridge *bridge, Error **error)
{
    g_autofree char *topic = topic_catalog(bridge->config);
    TopicInfo info;
    bool there = kafka_describe_topic(bridge->kafka, topic, &info, error) &&
                 (info.partitions > 0 || topic_plan_apply(bridge->config, bridge->kafka, error));
    return there ? catalog_open(bridge, error) : NULL;
}

#define STRUCTURES_KEY "structures/"

static char *item_key(const RecordType *type, const char *application, guint index)
{
    return g_strdup_printf("%s/%s/%u", type->name, application, index);
}

/* In format 1 that is all there is to read. */
static Versions *get_head(const Ledger *catalog, const char *application, Error **error)
{
    g_autofree char *key = g_strconcat(STRUCTURES_KEY, application, NULL);
    g_autoptr(Versions) versions = versions_new();
    Slice bytes = ledger_get(catalog, key);
    if (bytes.data != NULL && !record_decode(&versions_type, bytes, versions, error))
        return NULL;
    if (versions->stored.format <= RECORD_FORMAT_NEWEST)
        return g_steal_pointer(&versions);
    error_raise(error, ERROR_REFUSED, CODE_RECORD_NEWER,
                "the bridge has format {format}, which this deltaq does not know",
                fact_number("format", versions->stored.format));
    error_hint(error, "run the newer deltaq that wrote it");
    return NULL;
}

static bool get_items(const Ledger *catalog, const char *application, RecordType *type, const WireItem *item,
                      int32_t count, GPtrArray *list, Error **error)
{
    while (list->len < (guint)count) {
        g_autofree char *key = item_key(type, application, list->len);
        Slice bytes = ledger_get(catalog, key);
        if (bytes.data == NULL)
            return error_raise(error, ERROR_INCONSISTENT, "catalog_incomplete",
                               "the catalog has lost its record {key}", fact_text("key", key));
        void *record = g_malloc0(item->size);
        g_ptr_array_add(list, record);
        if (!record_decode(type, bytes, record, error))
            return false;
    }
    return true;
}

Versions *structures_get(const Ledger *catalog, const Application *application, Error **error)
{
    const char *name = application->name;
    g_autoptr(Versions) versions = get_head(catalog, name, error);
    if (versions == NULL ||
        !get_items(catalog, name, &definition_type, &definition_item, versions->stored.definitions,
                   versions->definitions, error) ||
        !get_items(catalog, name, &version_type, &version_item, versions->stored.versions, versions->list,
                   error) ||
        !versions_compile(versions, error))
        return NULL;
    return g_steal_pointer(&versions);
}

bool structures_count(const Ledger *catalog, const char *application, VersionCounts *counts, Error **error)
{
    g_autoptr(Versions) head = get_head(catalog, application, error);
    if (head != NULL)
        *counts = head->stored;
    return head != NULL;
}

bool structures_find_other_owner(const Ledger *catalog, const Application *application,
                                 const char *datasource, char **owner, Error **error)
{
    g_autoptr(GPtrArray) names = ledger_names(catalog, STRUCTURES_KEY);
    for (guint i = 0; *owner == NULL && i < names->len; i++) {
        const char *name = names->pdata[i];
        if (g_str_equal(name, application->name))
            continue;
        g_autoptr(Versions) other = get_head(catalog, name, error);
        if (other == NULL || !get_items(catalog, name, &definition_type, &definition_item,
                                        other->stored.definitions, other->definitions, error))
            return false;
        for (guint k = 0; *owner == NULL && k < other->definitions->len; k++) {
            if (g_str_equal(((const Definition *)other->definitions->pdata[k])->name, datasource))
                *owner = g_strdup(name);
        }
    }
    return true;
}

bool structures_format(const Ledger *catalog, RecordFormat *format, Error **error)
{
    g_autoptr(GPtrArray) applications = ledger_names(catalog, STRUCTURES_KEY);
    *format = RECORD_FORMAT_1;
    for (guint i = 0; i < applications->len; i++) {
        VersionCounts counts;
        if (!structures_count(catalog, applications->pdata[i], &counts, error))
            return false;
        *format = MAX(*format, (RecordFormat)counts.format);
    }
    return true;
}

Versions *structures_read(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_if_there(bridge, &catalog, error))
        return NULL;
    return catalog ? structures_get(catalog, application, error) : versions_new();
}

/* It passes over the definitions, since a request asks this for each of its datasources. */
Pointer *structures_barrier(const Ledger *catalog, const Application *application, const char *datasource,
                            Error **error)
{
    g_autoptr(Versions) versions = get_head(catalog, application->name, error);
    if (versions == NULL || !get_items(catalog, application->name, &version_type, &version_item,
                                       versions->stored.versions, versions->list, error))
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

bool structures_check(const Versions *versions, const Application *application, const GPtrArray *barriers,
                      Error **error)
{
    g_autoptr(GPtrArray) differences = versions_compare_with(versions, application);
    for (guint i = 0; i < differences->len; i++) {
        const Difference *difference = differences->pdata[i];
        if (difference->compatible || (barriers != NULL && pointers_find(barriers, difference->datasource)))
            continue;
        g_autofree char *text = difference_text(difference);
        g_autofree char *way_on = structures_way_on(application);
        error_raise(error, ERROR_REFUSED, "change_incompatible",
                    "incompatible structure change in {application}: {change}",
                    fact_text("application", application->name), fact_text("change", text),
                    fact_text("datasource", difference->datasource));
        return error_hint(error, "%s; `deltaq schema check` lists all changes", way_on);
    }
    return true;
}

bool structures_require_newest(const Ledger *catalog, const Application *application, Error **error)
{
    g_autoptr(Versions) versions = structures_get(catalog, application, error);
    if (versions == NULL)
        return false;
    if (versions->list->len == 0 || versions_end_with(versions, application))
        return true;
    if (versions_find_stale(versions, application) > 0) {
        error_raise(error, ERROR_REFUSED, "configuration_stale",
                    "the bridge runs a later version of {application} than is configured here",
                    fact_text("application", application->name));
        return error_hint(error,
                          "use the nodes' configuration; `deltaq schema history %s` shows what has changed",
                          application->name);
    }
    error_raise(error, ERROR_REFUSED, "configuration_undeployed",
                "the bridge runs {application} with other structures than are configured here",
                fact_text("application", application->name));
    return error_hint(error, "use the nodes' configuration, or first restart a node with this one; `deltaq "
                             "schema check` lists the changes");
}

typedef struct {
    const Application *application;
    RegisterOptions options;
} Registering;

/* Brings the versions up to date in memory. `changed` says whether the catalog must follow. */
static bool plan_registration(const Registering *registering, Versions *versions, bool *changed,
                              Error **error)
{
    const Application *application = registering->application;
    *changed = false;
    if (!registering->options.on_purpose && versions_find_stale(versions, application) > 0)
        return true;
    if (!structures_check(versions, application, registering->options.barriers, error))
        return false;
    /* A change of `encoding` alone can call for a barrier. */
    if (!versions_end_with(versions, application) || !structures_check(versions, application, NULL, NULL)) {
        versions_add(versions, application, registering->options.barriers, g_get_real_time());
        *changed = true;
    } else if (versions->stored.format < RECORD_FORMAT_NEWEST) {
        versions_complete(versions, application);
        *changed = true;
    }
    return true;
}

static bool put_items(Ledger *catalog, const char *application, RecordType *type, const GPtrArray *list,
                      Error **error)
{
    for (guint i = 0; i < list->len; i++) {
        g_autofree char *key = item_key(type, application, i);
        if (!ledger_update(catalog, key, type, RECORD_FORMAT_NEWEST, list->pdata[i], error))
            return false;
    }
    return true;
}

/* The head comes last, so that a reader who has it has all that it counts. */
static bool apply_registration(Ledger *catalog, void *context, Error **error)
{
    const Registering *registering = context;
    const char *name = registering->application->name;
    g_autoptr(Versions) versions = structures_get(catalog, registering->application, error);
    bool changed;
    if (versions == NULL || !plan_registration(registering, versions, &changed, error))
        return false;
    /* Another node has come first. */
    if (!changed)
        return true;
    versions->stored = (VersionCounts){.format = RECORD_FORMAT_NEWEST,
                                       .definitions = (int32_t)versions->definitions->len,
                                       .versions = (int32_t)versions->list->len};
    g_autofree char *key = g_strconcat(STRUCTURES_KEY, name, NULL);
    return put_items(catalog, name, &definition_type, versions->definitions, error) &&
           put_items(catalog, name, &version_type, versions->list, error) &&
           ledger_update(catalog, key, &versions_type, RECORD_FORMAT_NEWEST, versions, error);
}

char *structures_transactional_id(const Config *config, const Application *application)
{
    return g_strdup_printf("%s.structures.%s", config->name, application->name);
}

bool structures_register(Ledger *catalog, const Config *config, const Application *application,
                         RegisterOptions options, Error **error)
{
    Registering registering = {.application = application, .options = options};
    g_autoptr(Versions) versions = structures_get(catalog, application, error);
    bool changed;
    if (versions == NULL || !plan_registration(&registering, versions, &changed, error))
        return false;
    if (!changed)
        return true;
    g_autofree char *id = structures_transactional_id(config, application);
    LedgerChange change = {.transactional_id = id,
                           .timeout_us = LEDGER_TIMEOUT_US,
                           .apply = apply_registration,
                           .context = &registering};
    if (!ledger_change(catalog, &change, error))
        return false;
    if (versions->stored.versions > 0 && versions->list->len > (guint)versions->stored.versions)
        log_info("%s has a new version; `deltaq schema history %s` lists the changes", application->name,
                 application->name);
    return ledger_refresh(catalog, error);
}
