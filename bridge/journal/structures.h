/* The versions of each application's structures, kept in the catalog. */
#pragma once

#include "journal/ledger.h"
#include "journal/pointer.h"

/* The ledger with the keys `structures/APPLICATION` and `setup/APPLICATION`. */
Ledger *catalog_open(const Bridge *bridge, Error **error);

/* Where the datasource's last incompatible change was accepted: LUWs before that cannot be read with the
 * present structure. At the very start if there was none. */
Pointer *structures_barrier(const Ledger *catalog, const Application *application, const char *datasource,
                            Error **error);
