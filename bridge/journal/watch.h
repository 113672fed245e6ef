/* A node's watch on the catalog, so that it never works under a version that another node has replaced. */
#pragma once

#include "journal/agreement.h"
#include "journal/home_rule.h"

/* Thread-safe. */
typedef struct CatalogWatch CatalogWatch;

#define CODE_CATALOG_CHANGED "catalog_changed"

/* Both must outlive it. */
CatalogWatch *catalog_watch_new(const Agreement *agreement, Kafka *kafka);
void catalog_watch_free(CatalogWatch *watch);

/* Fails with CODE_CATALOG_CHANGED once the agreement is out of date; the node must then make a new one. If it
 * succeeds, nobody had seen a later version when it was called. It costs one request to Kafka. */
bool catalog_watch_check(CatalogWatch *watch, Error **error);
/* Whether a check has failed in that way. It asks nobody. */
bool catalog_watch_has_changed(const CatalogWatch *watch);
/* After a check: losses_check_journal. */
bool catalog_watch_check_journal(CatalogWatch *watch, Journal journal, int64_t id, bool *noted,
                                 Error **error);
/* home_rule_settle, for one lane of the node at a time, so that they do not fence each other. */
bool catalog_watch_settle_home_rule(CatalogWatch *watch, const Application *application, HomeRule *rule,
                                    Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatalogWatch, catalog_watch_free)
