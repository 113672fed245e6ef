/* An application: one stream of postings and the datasources that it feeds. Immutable once loaded. */
#pragma once

#include "model/datasource.h"
#include "model/schedule.h"

typedef enum {
    INPUT_CHANGES,
} InputKind;

typedef enum {
    ENCODING_JSON,
    ENCODING_AVRO,
} Encoding;

typedef enum {
    UPDATE_QUEUED,
} UpdateMode;

typedef enum {
    UNKNOWN_FIELDS_IGNORE,
    UNKNOWN_FIELDS_REJECT,
} UnknownFields;

typedef struct {
    char *name;
    int number; /* -1 if it has none */
    char *topic;
    InputKind input;
    Encoding encoding;
    UpdateMode update_mode;
    Schedule *schedule;
    Schedule *setup_refresh;
    int luw_documents;
    int lanes;
    UnknownFields unknown_fields;
    GPtrArray *datasources; /* of Datasource, owned, in the configuration's order */
} Application;

/* With the defaults, but no topic, schedule or datasources. */
Application *application_new(const char *name);
void application_free(Application *application);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Application, application_free)
