/* A user's query as a table that deltaq selects from, and the statements that are built on it. */
#pragma once

#include "database/database.h"

typedef struct {
    Database *database;
    const char *name;  /* for errors: "the query" */
    const char *alias; /* in statements */
    char *from;        /* "(QUERY) ALIAS" */
    GPtrArray *columns;
} Relation;

/* Asks the database for its columns. */
Relation *relation_open(Database *database, const char *query, const char *name, const char *alias,
                        Error **error);
void relation_free(Relation *relation);

/* The column with this name, or else the only one that differs from it in case. */
const Column *relation_column(const Relation *relation, const char *name, Error **error);
/* "ALIAS.NAME", quoted. The caller frees it. */
char *relation_reference(const Relation *relation, const Column *column);

/* A statement's text, and the values of its question marks. */
typedef struct {
    GString *text;
    GArray *parameters;
} Sql;

Sql sql_begin(const char *format, ...) G_GNUC_PRINTF(1, 2);
void sql_clear(Sql *sql);
void sql_add(Sql *sql, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Each adds a question mark, and its value. */
void sql_bind(Sql *sql, ColumnKind kind, Slice text);
void sql_bind_number(Sql *sql, const Database *database, int64_t number);
Query sql_query(const Sql *sql);

/* The text of a counter, or of a change pointer's number. */
bool sql_read_number(Slice text, int64_t *number, Error **error);
/* All such numbers lie between this and its negative. */
#define SQL_NUMBER_BOUND (INT64_MAX / 2)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relation, relation_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sql, sql_clear)
