/* Each level of the configuration is one table of keys, which gives its checks, its defaults, its hints and
 * its part of docs/configuration.md. Private to this folder. */
#pragma once

#include "config/config.h"
#include "config/document.h"

/* The state of one load. */
typedef struct {
    Config *config;
    KafkaPropertyCheck check;
    const char *folder;       /* what paths are relative to */
    Application *application; /* the one being read */
    char *time_zone;          /* of that application */
    const char *name;         /* of the datasource being read */
    bool schemas_inline;      /* a datasource's `schema` is its text, as the catalog keeps it */
    size_t line;              /* where the error is, if one comes now */
} Loader;

typedef struct Key Key;

/* A value on its way into the Config, Application or Datasource at `*object`. */
typedef struct {
    Loader *loader;
    const Key *key;
    const YamlNode *node;
    void **object;
} Setting;

typedef bool (*SettingReader)(const Setting *setting, Error **error);

/* Keys are read in their table's order, so a reader can rely on the rows above it. */
struct Key {
    const char *name;
    YamlKind kind; /* where a list is wanted, a text counts as a list of one */
    SettingReader read;
    size_t offset; /* of the member that setting_target gives */
    bool required;
    const char *otherwise;      /* the default, as a user would write it */
    int low, high;              /* for setting_read_number */
    const char *const *choices; /* for setting_read_choice: in the enum's order, then NULL */
    unsigned inputs;            /* if it is only for some: a bit for each InputKind */
    bool or_mapping;            /* in place of its text */
    bool defines;               /* the catalog keeps it among the `settings` of a definition */
    /* If only some commands use the key: this takes the place of `read` while a variable in it is not set. */
    void (*postpone)(const Setting *setting, const Error *unset);
    const char *help;
};

#define FOR_DOCUMENTS (1U << INPUT_DOCUMENTS)
#define FOR_DEBEZIUM (1U << INPUT_DEBEZIUM)
#define FOR_ONE_TOPIC (1U << INPUT_CHANGES | FOR_DOCUMENTS)

/* Each ends with an empty row. */
extern const Key config_keys[];
extern const Key application_keys[];
extern const Key datasource_keys[];
extern const Key registry_keys[];
extern const Key database_keys[];
extern const Key extractor_keys[];

bool keys_read(Loader *loader, const Key *keys, const YamlNode *mapping, void **object, Error **error);
/* A JSON object of those keys of the mapping that have `defines`. */
json_t *keys_defining(const Key *keys, const YamlNode *mapping);
/* Points the loader at the node, and checks its kind. */
bool loader_expect(Loader *loader, const YamlNode *node, YamlKind kind, Error **error);
/* Where the error quotes the node's text or has it as a fact, puts `shown` in its place. Returns false. */
bool loader_conceal(const YamlNode *node, const char *shown, Error **error);
/* A name has letters, digits and the characters of `others`. */
bool loader_check_name(const char *name, const char *others, size_t chars_max, Error **error);
/* At most CONFIG_BYTES_MAX, without a UTF-8 byte-order mark. */
bool loader_read_file(const char *path, Buffer *content, Error **error);

void *setting_target(const Setting *setting);
/* The text as an absolute path, or NULL. The caller frees it. */
char *setting_path(const Setting *setting, Error **error);
bool setting_read_text(const Setting *setting, Error **error);
bool setting_read_number(const Setting *setting, Error **error);
bool setting_read_choice(const Setting *setting, Error **error);
bool setting_read_duration(const Setting *setting, Error **error);
/* It is not opened, since most commands do not need it and may run where it is not. */
bool setting_read_file_name(const Setting *setting, Error **error);
/* For a key that only `serve` needs. */
void setting_postpone_for_node(const Setting *setting, const Error *unset);

/* applications.c */

/* Adds it to the configuration. */
bool loader_read_application(Loader *loader, const YamlNode *node, Error **error);
bool setting_read_posting_topic(const Setting *setting, Error **error);
bool setting_read_applications(const Setting *setting, Error **error);
/* In the application's time zone. */
bool setting_read_schedule(const Setting *setting, Error **error);

/* datasources.c */

bool setting_read_datasources(const Setting *setting, Error **error);
/* The index of the datasource's field of this name; or -1, with an error. */
int loader_find_field(const Datasource *datasource, const char *name, Error **error);

/* schema_sources.c */
bool setting_read_registry(const Setting *setting, Error **error);
void setting_postpone_registry(const Setting *setting, const Error *unset);
bool setting_read_encoding(const Setting *setting, Error **error);
bool setting_read_schemas(const Setting *setting, Error **error);

/* extractors.c */
bool setting_read_database(const Setting *setting, Error **error);
void setting_postpone_database(const Setting *setting, const Error *unset);
bool setting_read_extractor(const Setting *setting, Error **error);

/* mappings.c */
bool setting_read_path(const Setting *setting, Error **error);
bool setting_read_rows(const Setting *setting, Error **error);
bool setting_read_sources(const Setting *setting, Error **error);
bool setting_read_signs(const Setting *setting, Error **error);
bool setting_read_time_units(const Setting *setting, Error **error);
/* After an application's last datasource. */
void loader_complete_mappings(const Loader *loader);
