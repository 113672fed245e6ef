/* Where a datasource's values are in a whole document, or in a row of Debezium's. Immutable once loaded. */
#pragma once

#include "codec/structure.h"

/* Where a path is tried first; then comes the other place. */
typedef enum {
    START_ROW,
    START_DOCUMENT, /* it is written /path */
    START_ROW_ONLY, /* ./path */
} PathStart;

/* A way to a value: a member's name, or a JSON Pointer. */
typedef struct Path {
    char *text;   /* as the user wrote it */
    char **steps; /* NULL for a number, which stands for itself */
    size_t slot;  /* of the first step, among the mapping's names */
    PathStart start;
    bool is_name;           /* it has one step, and starts at START_ROW */
    struct Path *otherwise; /* tried next */
} Path;

typedef enum {
    SOURCE_PATH,
    SOURCE_INDEX, /* the row's position, from 1 */
    SOURCE_PRODUCT,
} SourceKind;

typedef struct {
    SourceKind kind;
    GPtrArray *paths; /* of Path: the one, or the factors */
    bool overridden;  /* by `fields` */
    int time_places;  /* by `time_units`: 3, 6 or 9; else 0 */
} FieldSource;

typedef struct {
    Path *path;
    GPtrArray *values; /* of text; any of them will do */
} Sign;

typedef struct {
    GPtrArray *names; /* the first steps of all paths; a document's datasources share them */
    Path *rows;       /* NULL for one row per document */
    FieldSource *fields;
    size_t field_count;
    GPtrArray *signs; /* of Sign: if there are any and all hold, the key figures are negated */
} Mapping;

/* Adds the first step to `names`. The error is ERROR_USAGE. */
Path *path_parse(const char *text, GPtrArray *names, Error **error);
Path *path_of_number(const char *text);
void path_free(Path *path);

/* Each field is found by its name, or else by an alias. Holds a reference to `names`. */
Mapping *mapping_new(const Structure *structure, GPtrArray *names);
void mapping_free(Mapping *mapping);
/* If `path` is the name of a field that `fields` overrides with another path, that one is tried after it. */
void mapping_follow(const Mapping *mapping, const Structure *structure, Path *path);
Sign *mapping_add_sign(Mapping *mapping, Path *path);
