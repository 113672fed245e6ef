/* A datasource: one flat kind of row, with its own delta topic. Immutable once the configuration is loaded.
 */
#pragma once

#include "model/mapping.h"

/* The values of a row's `_mode`, in the order of its enum's symbols. */
typedef enum {
    MODE_NEW,
    MODE_BEFORE,
    MODE_AFTER,
    MODE_REVERSE,
    MODE_DELETE,
    MODE_ADDITIVE,
} RecordMode;

/* The fields that a package's row has after those of the extract structure, in this order. */
typedef enum {
    ROW_MODE,             /* _mode: enum deltaq.Mode */
    ROW_DOCUMENT,         /* _document: string */
    ROW_POSTED_AT,        /* _posted_at: timestamp-micros */
    ROW_SOURCE_PARTITION, /* _source_partition: int */
    ROW_SOURCE_OFFSET,    /* _source_offset: long */
    ROW_ADDED_FIELDS,
} AddedField;

typedef enum {
    INPUT_CHANGES,
    INPUT_DOCUMENTS,
    INPUT_DEBEZIUM,
} InputKind;

typedef enum {
    IMAGES_BOTH,
    IMAGES_AFTER,
} Images;

/* Fields of the extract structure, by index, in the order in which the user named them. */
typedef struct {
    size_t *at;
    size_t count;
} FieldList;

typedef struct {
    char *name;
    Structure *structure;     /* the extract structure */
    Structure *row_structure; /* the same with the added fields: what packages carry */
    FieldList key;
    FieldList key_figures;
    FieldList round;
    FieldList balance_by;
    Images images;
    InputKind input; /* its application's */

    /* The keys that the members above leave out, as JSON with sorted names. NULL for a version from a catalog
     * that did not keep them. */
    char *settings;

    /* Where images are derived. */
    Mapping *mapping;
    FieldList document; /* the fields that name a row's document */
    char *topic;        /* Debezium's */
    char *table;        /* as Debezium's transactions name it; NULL if the topic or the name says */
} Datasource;

/* With empty lists. Refuses a structure with a field that has the name of one that deltaq adds. */
Datasource *datasource_new(const char *name, Slice schema_json, Error **error);
void datasource_free(Datasource *datasource);

/* Whether its sums rest on each posting's starting where the last one ended. */
static inline bool datasource_trusts_before_images(const Datasource *datasource)
{
    return datasource->images == IMAGES_BOTH && datasource->input == INPUT_CHANGES;
}

void field_list_add(FieldList *list, size_t field);
bool field_list_has(const FieldList *list, size_t field);
/* A JSON array. */
json_t *datasource_field_names(const Datasource *datasource, const FieldList *list);

const char *record_mode_name(RecordMode mode);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Datasource, datasource_free)
