/* What a diagnosis can find, with the meaning and the remedy of each. */
#pragma once

#include <jansson.h>

#include "base/error.h"

typedef enum {
    FINDING_LUW_GAP,
    FINDING_LUW_REPEATED,
    FINDING_LUW_TORN,
    FINDING_TOTALS_DIFFER,
    FINDING_PACKAGE_DAMAGED,
    FINDING_READERS_DISAGREE,
    FINDING_SCHEMA_UNREADABLE,
    FINDING_FOREIGN_MESSAGE,
    FINDING_BEYOND_CHECKPOINT,
    FINDING_CHECKPOINT_BEYOND,
    FINDING_TOPIC_REMADE,
    FINDING_TOPIC_MISSING,
    FINDING_PARTITIONS_DIFFER,
    FINDING_UNSAFE_SETTING,
    FINDING_POINTER_FOREIGN,
    FINDING_POINTER_BEYOND,
    FINDING_POINTER_TRIMMED,
    FINDING_POINTER_OFF_EDGE,
    FINDING_POINTER_BEFORE_BARRIER,
    FINDING_OFFSETS_LOST,
    FINDING_LUWS_LOST,
    FINDING_SETUP_LOST,
    FINDING_STATUS_SPLIT,
    FINDING_POSTINGS_DISCARDED,
    /* The rest are warnings. */
    FINDING_REQUEST_RED,
    FINDING_LANE_STOPPED,
    FINDING_POSTINGS_REJECTED,
    FINDING_POSTINGS_HELD,
    FINDING_HELD_BACK,
    FINDING_NEVER_TRIMMED,
    FINDING_CODES,
} FindingCode;

#define NO_LANE (-1)
#define REMEDY_REPAIR "`deltaq diagnose {datasource} --repair`"

typedef struct {
    FindingCode code;
    int32_t lane;            /* or NO_LANE */
    const char *destination; /* may be NULL */
    /* NULL for the code's usual one. {datasource}, {application} and {destination} are filled in. */
    const char *remedy;
    bool repaired;
} Finding;

typedef struct {
    const char *datasource;
    const char *application;
    json_t *listed;
    int64_t counts[FINDING_CODES];
    int64_t omitted;
    int64_t errors_left; /* omitted ones too */
} Findings;

void findings_add(Findings *findings, Finding finding, const char *format, ...) G_GNUC_PRINTF(3, 4);
