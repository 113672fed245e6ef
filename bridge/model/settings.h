/* Changes in the `settings` of an application or a datasource. No I/O. */
#pragma once

#include <jansson.h>

#include "model/datasource.h"

/* With sorted names, so that equal settings give equal texts. Takes the reference. */
char *settings_text(json_t *settings);
/* NULL stands for settings that are not known, which contradict none. */
bool settings_agree(const char *was, const char *is);

/* Whether `is` takes back a change from `earlier` to `newest` in how a datasource's values are worked out. */
bool settings_revert(const char *earlier, const char *newest, const char *is);

/* Each adds to a list of Difference. */
void settings_judge_datasource(const Datasource *was, const Datasource *is, GPtrArray *differences);
/* An application's settings bear on all its datasources, so this is called for each. */
void settings_judge_application(const char *was, const char *is, const char *datasource,
                                GPtrArray *differences);
