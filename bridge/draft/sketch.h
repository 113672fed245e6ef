/* A datasource in the making: sampled rows, and the columns that were found in them. */
#pragma once

#include "base/decimal.h"
#include "draft/samples.h"

typedef enum {
    TYPE_NONE, /* no Avro type holds all its values */
    TYPE_STRING,
    TYPE_BYTES,
    TYPE_BOOLEAN,
    TYPE_LONG,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_MILLI_TIME,
    TYPE_TIME,
    TYPE_MILLI_TIMESTAMP,
    TYPE_TIMESTAMP,
    TYPE_NANO_TIMESTAMP,
} ColumnType;

typedef struct Column {
    char *name;
    char *path;                      /* as `fields` takes it */
    GStrv steps;                     /* from the row to the value; NULL if the value is not in the row */
    GPtrArray *values;               /* of Token, without nulls */
    unsigned kinds;                  /* a bit for each TokenKind among them */
    const struct Column *factors[2]; /* of a product, whose path is empty */
    ColumnType type;
    DecimalType decimal;
    bool rounded;
    bool local;        /* of a timestamp */
    bool declared;     /* by a sample's schema */
    const char *doubt; /* about its type, for a comment; may be NULL */
    const char *fault; /* why it is to be left out; may be NULL */
} Column;

typedef struct {
    const Token *object;
    const Sample *sample;
    guint group; /* within which keys must differ */
} SampledRow;

typedef struct {
    char *name;
    char *topic;        /* Debezium's only */
    char *rows_path;    /* NULL if a message gives one row */
    GStrv steps;        /* from a message to its rows, for their schemas; may be NULL */
    GArray *rows;       /* of SampledRow */
    GPtrArray *columns; /* owned */
    GPtrArray *key;     /* of Column */
    char *key_reason;
    GPtrArray *omissions; /* "PATH: why", of the first ones */
    guint omitted;
    GString *advice; /* comments, ready for the configuration */
} Sketch;

Sketch *sketch_new(const char *name);
void sketch_free(Sketch *sketch);
void sketch_add_row(Sketch *sketch, const Token *object, const Sample *sample, guint group);
/* Makes a typed column of each member. With `flatten`, those of nested objects count as members. */
void sketch_find_columns(Sketch *sketch, bool flatten);
/* Puts a column that is not in the row at `position`. */
Column *sketch_insert_column(Sketch *sketch, guint position, const char *name, const char *path);
/* Drops the columns that have a fault or are too many, and gives the others valid, different names. */
void sketch_settle_columns(Sketch *sketch);
/* By a member's own name; may be NULL. */
Column *sketch_column(const Sketch *sketch, const char *member);
bool sketch_is_figure(const Sketch *sketch, const Column *column);
/* The Avro schema, with one field a line. */
char *sketch_schema(const Sketch *sketch);

/* Its path with another start: "/" for the document, "./" for the row alone. The caller frees it. */
char *column_path(const Column *column, const char *start);
/* NULL if the object lacks it. */
const Token *column_value(const Column *column, const Token *object);
/* Sets the type from the name and the values. */
void column_infer_type(Column *column);
/* Corrects it by the samples' schemas, if they have the column. */
void column_declare(Column *column, const Sketch *sketch);
/* Makes it a decimal for values that each have their own scale, as Debezium writes a plain NUMERIC. */
void column_open_scale(Column *column, const Sketch *sketch);
/* Whether all its values are integers, and within these bounds. */
bool column_lies_within(const Column *column, int64_t low, int64_t high);
/* Whether all its values are integers that, as counts of `per_day` units a day from 1970, lie between 1990
 * and 2100. */
bool column_counts_time(const Column *column, int64_t per_day);

static inline bool column_is_timestamp(const Column *column)
{
    return column->type >= TYPE_MILLI_TIMESTAMP;
}

static inline const SampledRow *sketch_row(const Sketch *sketch, guint index)
{
    return &g_array_index(sketch->rows, SampledRow, index);
}

/* Only for a sample's tokens, whose texts end with a NUL. Empty for anything but a scalar. */
static inline const char *sampled_text(const Token *token)
{
    return token_is_absent(token) || token->kind >= TOKEN_ARRAY ? "" : (const char *)token->text;
}

static inline const char *sampled_member(const Token *object, const char *name)
{
    return sampled_text(token_member(object, name));
}
