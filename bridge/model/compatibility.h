/* Whether a datasource's structure can follow its earlier versions with no new init. No I/O. */
#pragma once

#include "model/application.h"

typedef struct {
    char *datasource;
    char *field; /* NULL if it concerns the whole datasource */
    char *text;
    bool compatible;
} Difference;

/* An empty list that owns its items. */
GPtrArray *differences_new(void);
void differences_add(GPtrArray *differences, const char *datasource, const char *field, bool compatible,
                     const char *format, ...) G_GNUC_PRINTF(5, 6);
/* The first that is not compatible, of this datasource or with NULL of any; NULL if there is none. */
const Difference *differences_breach(const GPtrArray *differences, const char *datasource);
/* "DATASOURCE.FIELD: TEXT". The caller frees it. */
char *difference_text(const Difference *difference);

/* `earlier` are the versions whose rows may still exist, oldest first; at least one. Adds what has changed
 * since the newest of them, and what keeps the rows of any of them from being read as they have been. */
void compatibility_judge(const Datasource *datasource, const GPtrArray *earlier, Encoding encoding,
                         GPtrArray *differences);
