/* A configuration and its schemas, guessed from samples for a user to review. Only save.c has I/O. */
#pragma once

#include "config/config.h"
#include "draft/sketch.h"

#define DRAFT_FILE "deltaq.yaml"

typedef struct {
    char *name;
    char *value;
    char *variable; /* for a secret: the environment variable that the file names instead; else NULL */
} DraftProperty;

/* All text is UTF-8. */
typedef struct {
    const char *name;
    const char *origin; /* the name of the samples' topic or file */
    const char *topic;  /* the first, if there are several; NULL for a guess, as the next two */
    const char *application;
    const char *document;
    const DraftProperty *kafka;
    size_t kafka_count;
    DraftProperty registry; /* `schema_registry`; its value may be NULL */
} DraftOptions;

typedef struct {
    const DraftOptions *options;
    const Samples *samples;
    InputKind input;
    char *application;
    char *topic;
    GString *settings; /* the application's lines that depend on its input */
    GPtrArray *sketches;
    GPtrArray *topics; /* for each sample: its sketch's topic, or NULL for that of the application */
} Draft;

/* The samples and the options must outlive the draft. */
Draft *draft_new(const Samples *samples, const DraftOptions *options, Error **error);
void draft_free(Draft *draft);
/* The text of DRAFT_FILE, which expects each sketch's schema beside it as NAME.avsc. */
char *draft_configuration(const Draft *draft);

/* For the drafters of each input. */
enum {
    APPLICATION_DEPTH = 2, /* of its keys in the YAML */
    DATASOURCE_DEPTH = 4,
};
/* The sketch of this name, made if need be; NULL if there are too many. */
Sketch *draft_sketch(Draft *draft, const char *name);
bool is_debezium_event(const Token *object);
bool is_posting_of_changes(const Token *object);
bool draft_documents(Draft *draft, Error **error);
bool draft_debezium(Draft *draft, Error **error);
bool draft_changes(Draft *draft, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)
