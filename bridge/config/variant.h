/* A variant of a configuration: the file's, but with the catalog's version of some applications. */
#pragma once

#include "config/config.h"

/* It has no applications yet. `file` must outlive it, and config_free frees it. */
Config *variant_new(const Config *file);
/* Each of these adds the file's next application. This one leaves it as it is. */
void variant_keep(Config *variant);
/* This one gives it other `settings` and other datasources, of Datasource with their own settings. How it is
 * run stays as the file says: its topic, encoding, schedule, lanes and so on. */
bool variant_redefine(Config *variant, const char *settings, const GPtrArray *datasources, Error **error);
