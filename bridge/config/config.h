/* The configuration file, checked and compiled. Immutable once loaded, so threads share it freely. */
#pragma once

#include "base/log.h"
#include "codec/wire.h"
#include "model/application.h"

typedef struct Config {
    char *path;
    char *name;
    GHashTable *kafka; /* librdkafka properties as the user gave them: name to value */
    char *store;       /* absolute */
    int64_t memory_bytes;
    char *http_host; /* without brackets; NULL for `off` */
    int http_port;
    char *http_token; /* may be NULL */
    LogFormat log_format;
    int64_t keep_us;
    RecordFormat
        record_format;     /* the newest that every node reads; not from the file, but from the catalog */
    Registry *registry;    /* the one at the top, or NULL */
    GPtrArray *registries; /* that one and the applications' own; owned */
    const DatabaseSettings *database; /* the one at the top, or NULL */
    GPtrArray *databases;             /* likewise */
    GPtrArray *applications;          /* of Application, owned */
    GPtrArray *secret_variables;      /* the names of the environment's variables that hold secrets */
    /* A variable that is not set fails only the commands that use its key. Each of these may be NULL. */
    Error *unset_for_kafka;
    Error *unset_for_node;
    struct YamlNode *document; /* as it was read */
    char *folder;              /* what its paths are relative to */
    const struct Config *file; /* of a variant (see variant.h): what it borrows from; else NULL */
} Config;

/* By InputKind, and ending with NULL. */
extern const char *const input_names[];

/* Asked about each entry under `kafka`, which only the Kafka layer can judge. */
typedef bool (*KafkaPropertyCheck)(const char *name, const char *value, Error **error);

/* Errors are ERROR_USAGE, and give the file, the line and a hint. */
Config *config_load(const char *path, KafkaPropertyCheck check, Error **error);
void config_free(Config *config);

/* Whether the bridge of this name keeps such a topic for itself. */
bool config_is_own_topic(const char *bridge, const char *topic);

/* For a name that is not there, the error is ERROR_USAGE and its hint lists those that are. */
const Application *config_application(const Config *config, const char *name, Error **error);
/* Datasource names are unique over all applications. `application` may be NULL. */
const Datasource *config_datasource(const Config *config, const char *name, const Application **application,
                                    Error **error);
/* The datasource of this name, or else all of the application of this name. The list does not own them. */
GPtrArray *config_datasources_of(const Config *config, const char *target, const Application **application,
                                 Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)
