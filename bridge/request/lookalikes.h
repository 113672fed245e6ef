/* An Avro fingerprint ignores logical types. If two posting schemas differ only in those, nothing tells a
 * producer that was not updated from one that was, and its 1.25 would be read as 0.125. */
#pragma once

#include "config/config.h"
#include "journal/versions.h"

/* ERROR_REFUSED if the application's posting schema is such a lookalike of one that producers may still
 * write. */
bool lookalikes_check(const Config *config, const Application *application, const Versions *versions,
                      Error **error);
