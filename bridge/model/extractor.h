/* A database, and how an application's postings are pulled from it. Immutable once loaded. */
#pragma once

#include "model/schedule.h"

typedef struct {
    char *connection; /* it may hold secrets, so no message quotes it */
    char *user;       /* may be NULL, as may the next two */
    char *password;
    char *password_file;
    int64_t timeout_us;
    Error *unset; /* if a variable of these is not set: what connecting fails with */
} DatabaseSettings;

/* A regular expression for a password in a connection string. Its one group is the value. */
#define CONNECTION_SECRET_PATTERN "(?:pwd|password)\\s*=\\s*(?|\\{((?:[^}]|\\}\\})+)\\}|([^;]+))"

void database_settings_free(DatabaseSettings *settings);

typedef enum {
    DELTA_TIMESTAMP,
    DELTA_DAY,
    DELTA_COUNTER,
    DELTA_CHANGE_POINTERS,
    DELTA_FULL,
} DeltaKind;

/* By DeltaKind, and ending with NULL. */
extern const char *const delta_names[];

typedef struct {
    char *query;
    DeltaKind delta;
    char *field;    /* of the query, or of the change pointers; NULL for DELTA_FULL */
    char *pointers; /* the query of the change pointers, or NULL */
    /* These count microseconds, except for a counter. */
    int64_t safety_upper;
    int64_t safety_lower;
    Schedule *schedule;
    Schedule *compare;
} Extractor;

void extractor_free(Extractor *extractor);
