/* An application: one stream of postings and the datasources that it feeds. Immutable once loaded. */
#pragma once

#include "model/datasource.h"
#include "model/extractor.h"
#include "model/registry.h"
#include "model/schedule.h"

typedef enum {
    ENCODING_JSON,
    ENCODING_AVRO,
    ENCODING_AVRO_CONFLUENT,
} Encoding;

/* How Debezium writes a decimal as a JSON string. */
typedef enum {
    DECIMALS_BASE64,
    DECIMALS_STRING,
    DECIMALS_UNSAID,
} Decimals;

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

typedef struct Application {
    char *name;
    uint64_t digest;   /* of all that nodes must agree on */
    int number;        /* -1 if it has none */
    char *topic;       /* NULL for Debezium, where each datasource has its own */
    GPtrArray *topics; /* all that carry postings, borrowed */
    InputKind input;
    Encoding encoding;
    Registry *registry;  /* borrowed; may be NULL, except with ENCODING_AVRO_CONFLUENT */
    GHashTable *schemas; /* of writers, for ENCODING_AVRO: the text of a fingerprint to that of the schema */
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
    GPtrArray *datasources;           /* of Datasource, owned, in the configuration's order */
    const DatabaseSettings *database; /* borrowed; may be NULL, except with an extractor */

    char *settings; /* its own keys that give rows their meaning, as JSON with sorted names */
    /* If the file's application is an earlier version, so that this is the catalog's: the file's. */
    const struct Application *stale;

    /* Of whole documents. */
    Extractor *extractor; /* may be NULL */
    GPtrArray *names;     /* those of its datasources' mappings */
    Path *document;       /* NULL for the Kafka key */
    Path *version;        /* may be NULL, as may the next */
    Path *id;             /* for confirmations */

    /* Of Debezium. */
    Decimals decimals;
    char *transaction_topic; /* or NULL */
} Application;

/* With the defaults, but no topic, schedule or datasources. */
Application *application_new(const char *name);
void application_free(Application *application);

static inline const Datasource *datasource_at(const Application *application, size_t slot)
{
    return g_ptr_array_index(application->datasources, slot);
}

/* The index of the application's datasource with this name, or -1. */
int datasource_slot(const Application *application, const char *name);

/* Whether its postings wait for confirmations. `queued` and `direct` never do, whatever is configured. */
static inline bool application_confirms(const Application *application)
{
    return application->confirmations != NULL && application->update_mode >= UPDATE_SERIALIZED;
}

/* Whether the lane keeps the last rows, and works the before images out. */
static inline bool application_derives(const Application *application)
{
    return application->input != INPUT_CHANGES;
}

/* The topic that says when postings may flow: confirmations, or the ends of transactions. NULL if none. */
static inline const char *application_signals(const Application *application)
{
    return application_confirms(application) ? application->confirmations : application->transaction_topic;
}

/* Whether a lane takes its inputs' postings in the order of their times. */
static inline bool application_merges(const Application *application)
{
    return application->update_mode == UPDATE_SERIALIZED || application->transaction_topic != NULL;
}

/* Whether the application reads this topic, or would in another update mode. */
bool application_reads(const Application *application, const char *topic);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Application, application_free)
