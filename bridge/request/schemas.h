/* The schemas that deltaq makes from a configuration, as Avro C sees them. */
#pragma once

#include "model/application.h"

/* Those of the application's postings, and of the datasource's packages, views and keys. The error's code is
 * "schema_unreadable". */
bool schemas_check(const Application *application, const Datasource *datasource, Error **error);
