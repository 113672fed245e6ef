/* Checks a delta queue from end to end, and says what is wrong and how to mend it. */
#pragma once

#include <jansson.h>

#include "journal/bridge.h"

typedef struct {
    const char *datasource;
    const char *destination; /* NULL for all */
    bool repair;             /* do the mends that lose nothing */
    /* Walk through neither packages nor events, so that the cost does not grow with the queue. Damaged LUWs
     * then go unnoticed, and the report's blocks and structures are empty. */
    bool quick;
} DiagnosisOptions;

/* The report that docs/diagnosis.md describes. A finding is not an error: that is for what cannot be read. */
json_t *diagnose(const Bridge *bridge, const DiagnosisOptions *options, Error **error);
