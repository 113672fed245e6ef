/* The rows that an application of whole documents will have once all that is posted is published. They are
 * read from the lanes' journals and the posting topic, so that a source keeps no copy that could differ. */
#pragma once

#include "journal/bridge.h"
#include "source/comparison.h"

/* For an application with one datasource and no `rows`. It waits for open transactions on the posting topic,
 * and needs no running bridge. */
bool known_rows_read(const Bridge *bridge, const Application *application, Comparison *comparison,
                     Error **error);
