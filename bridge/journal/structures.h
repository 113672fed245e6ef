/* The versions of each application's structures, kept in the catalog. */
#pragma once

#include "journal/ledger.h"
#include "journal/versions.h"

/* The ledger with the keys `structures/APPLICATION`, `setup/APPLICATION`, `extractor/APPLICATION` and
 * `file/DATASOURCE/DIGEST`. */
Ledger *catalog_open(const Bridge *bridge, Error **error);
/* Leaves `catalog` alone if there is none yet. */
bool catalog_open_if_there(const Bridge *bridge, Ledger **catalog, Error **error);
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

/* Changes nothing. If the configured structures of any application are not compatible, the error is
 * ERROR_REFUSED, with the field, the cause and the way on. */
bool structures_check(const Bridge *bridge, Error **error);
/* Makes the configured structures the newest version, unless they are that already, and gives the versions.
 * Each datasource with an incompatible change needs a pointer in `barriers`, which may be NULL; otherwise the
 * error is that of structures_check. */
Versions *structures_register(Ledger *catalog, const Config *config, const Application *application,
                              const GPtrArray *barriers, Error **error);
/* How an incompatible change is deployed. The caller frees it. */
char *structures_way_on(const Application *application);
