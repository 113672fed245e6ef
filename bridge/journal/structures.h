/* The versions of each application's structures, kept in the catalog. */
#pragma once

#include "journal/ledger.h"
#include "journal/versions.h"

/* The ledger with the keys `structures/APPLICATION`, `version/APPLICATION/INDEX`,
 * `definition/APPLICATION/INDEX`, `home_rule/APPLICATION`, `setup/APPLICATION`, `extractor/APPLICATION`,
 * `file/DATASOURCE/DIGEST` and `begun/TOPIC/PARTITION`. */
Ledger *catalog_open(const Bridge *bridge, Error **error);
/* Leaves `catalog` alone if there is none yet. */
bool catalog_open_if_there(const Bridge *bridge, Ledger **catalog, Error **error);
/* The same, as ledger_open_stable reads it. */
bool catalog_open_stable(const Bridge *bridge, Ledger **catalog, Error **error);
/* For a producer, which may start before any bridge has. */
Ledger *catalog_open_or_create(const Bridge *bridge, Error **error);

/* Where the datasource's last incompatible change was accepted: LUWs before that cannot be read with the
 * present structure. It has no edges if there was none. */
Pointer *structures_barrier(const Ledger *catalog, const Application *application, const char *datasource,
                            Error **error);

/* Empty if the catalog has none. */
Versions *structures_get(const Ledger *catalog, const Application *application, Error **error);
/* The same straight from Kafka, where the catalog need not exist. */
Versions *structures_read(const Bridge *bridge, const Application *application, Error **error);

/* Without reading the versions themselves. All zero if the catalog has none. */
bool structures_count(const Ledger *catalog, const char *application, VersionCounts *counts, Error **error);
/* Sets `owner` to another application that has ever had a datasource of this name, if there is one. */
bool structures_find_other_owner(const Ledger *catalog, const Application *application,
                                 const char *datasource, char **owner, Error **error);
/* The format that the nodes have agreed on, for the whole bridge. */
bool structures_format(const Ledger *catalog, RecordFormat *format, Error **error);

/* If the application cannot follow its versions, the error is ERROR_REFUSED, with the field, the cause and
 * the way on. The datasources that have a pointer in `barriers`, which may be NULL, are excused. */
bool structures_check(const Versions *versions, const Application *application, const GPtrArray *barriers,
                      Error **error);
/* For whoever stores rows: ERROR_REFUSED unless the application is the catalog's newest version, or the
 * catalog has none. Rows of any other would lack what the nodes publish, or lose what they do not. */
bool structures_require_newest(const Ledger *catalog, const Application *application, Error **error);

typedef struct {
    bool on_purpose;           /* even an earlier version becomes the newest again */
    const GPtrArray *barriers; /* for structures_check */
} RegisterOptions;

/* Makes the application the newest version, in the newest format, so all nodes must be able to read that. It
 * passes over a stale one, and refreshes the catalog. */
bool structures_register(Ledger *catalog, const Config *config, const Application *application,
                         RegisterOptions options, Error **error);
/* Of changes to what the catalog says of the application itself. The caller frees it. */
char *structures_transactional_id(const Config *config, const Application *application);
/* How an incompatible change is deployed. The caller frees it. */
char *structures_way_on(const Application *application);
