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
    UPDATE_DIRECT,
    UPDATE_SERIALIZED,
    UPDATE_UNSERIALIZED,
} UpdateMode;

typedef enum {
    UNKNOWN_FIELDS_IGNORE,
    UNKNOWN_FIELDS_REJECT,
} UnknownFields;

typedef enum {
    ON_ERROR_HOLD,
    ON_ERROR_STOP,
} OnError;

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
    OnError on_error;
    int max_held;
    char *confirmations; /* their topic, or NULL */
    int64_t confirm_timeout_us;
    GPtrArray *datasources; /* of Datasource, owned, in the configuration's order */
} Application;

/* With the defaults, but no topic, schedule or datasources. */
Application *application_new(const char *name);
void application_free(Application *application);

/* Whether its postings wait for confirmations. `queued` and `direct` never do, whatever is configured. */
static inline bool application_confirms(const Application *application)
{
    return application->confirmations != NULL && application->update_mode >= UPDATE_SERIALIZED;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Application, application_free)
