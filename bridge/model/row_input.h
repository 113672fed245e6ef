/* Which applications can be fed with plain rows, from a file or a database. Errors are ERROR_USAGE. */
#pragma once

#include "model/application.h"

/* Each row is to be a whole document, named by its key. */
bool application_takes_states(const Application *application, Error **error);
/* Each row is to be a posting with one new row. */
bool application_takes_differences(const Application *application, const Datasource *datasource,
                                   Error **error);
