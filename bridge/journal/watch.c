#include "journal/watch.h"

#include <stdatomic.h>

#include "journal/losses.h"
#include "journal/topic_plan.h"

struct CatalogWatch {
    const Agreement *agreement;
    Bridge bridge;
    char *topic;
    _Atomic int64_t agreed_to; /* the catalog has no change before this offset; -1 if that is not known */
    atomic_bool changed;

    GMutex lock; /* for the catalog, and to set the two above */
    Ledger *catalog;
};

CatalogWatch *catalog_watch_new(const Agreement *agreement, Kafka *kafka)
{
    CatalogWatch *watch = g_new(CatalogWatch, 1);
    *watch = (CatalogWatch){.agreement = agreement,
                            .bridge = {.config = agreement->config, .kafka = kafka},
                            .topic = topic_catalog(agreement->config),
                            .agreed_to = -1};
    g_mutex_init(&watch->lock);
    return watch;
}

void catalog_watch_free(CatalogWatch *watch)
{
    if (watch == NULL)
        return;
    ledger_free(watch->catalog);
    g_mutex_clear(&watch->lock);
    g_free(watch->topic);
    g_free(watch);
}

/* A record that cannot be read counts too: the new agreement will say what is wrong with it. */
static bool has_changed(const CatalogWatch *watch)
{
    const Agreement *agreement = watch->agreement;
    RecordFormat format;
    if (watch->catalog == NULL || !structures_format(watch->catalog, &format, NULL) ||
        format != agreement->config->record_format)
        return true;
    for (guint i = 0; i < agreement->versions->len; i++) {
        const Application *application = agreement->config->applications->pdata[i];
        const VersionCounts *agreed = &((const Versions *)agreement->versions->pdata[i])->stored;
        VersionCounts now;
        if (!structures_count(watch->catalog, application->name, &now, NULL) ||
            now.format != agreed->format || now.versions != agreed->versions)
            return true;
    }
    return false;
}

/* After a failure the catalog is read from its start, which tells a topic that is gone from one that is away.
 */
static bool read_on(CatalogWatch *watch, Error **error)
{
    if (watch->catalog != NULL && !ledger_refresh(watch->catalog, NULL))
        g_clear_pointer(&watch->catalog, ledger_free);
    if (watch->catalog == NULL && !catalog_open_stable(&watch->bridge, &watch->catalog, error))
        return false;
    watch->changed = has_changed(watch);
    watch->agreed_to = watch->changed ? -1 : ledger_position(watch->catalog);
    return true;
}

bool catalog_watch_check(CatalogWatch *watch, Error **error)
{
    g_autoptr(Error) failure = NULL;
    OffsetRange log;
    if (kafka_offsets(watch->bridge.kafka, watch->topic, 0, &log, &failure) && log.end == watch->agreed_to)
        return true;
    TopicInfo info;
    if (failure != NULL &&
        (!kafka_describe_topic(watch->bridge.kafka, watch->topic, &info, NULL) || info.partitions > 0))
        return error_pass(error, &failure);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&watch->lock);
    if (failure != NULL)
        g_clear_pointer(&watch->catalog, ledger_free);
    if (!watch->changed && !read_on(watch, error))
        return false;
    if (!watch->changed)
        return true;
    return error_raise(error, ERROR_REFUSED, CODE_CATALOG_CHANGED, "the applications in {topic} have changed",
                       fact_text("topic", watch->topic));
}

bool catalog_watch_has_changed(const CatalogWatch *watch)
{
    return watch->changed;
}

bool catalog_watch_check_journal(CatalogWatch *watch, Journal journal, int64_t id, bool *noted, Error **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&watch->lock);
    if (watch->catalog == NULL)
        return error_raise(error, ERROR_UNAVAILABLE, "topic_unavailable", "{topic} cannot be read at present",
                           fact_text("topic", watch->topic));
    return losses_check_journal(watch->catalog, journal, id, noted, error);
}

bool catalog_watch_settle_home_rule(CatalogWatch *watch, const Application *application, HomeRule *rule,
                                    Error **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&watch->lock);
    return home_rule_settle(&watch->bridge, application, rule, error);
}
