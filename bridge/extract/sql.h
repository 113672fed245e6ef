/* A statement's text, and the values of its question marks. */
#pragma once

#include "database/database.h"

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
/* As database_query. */
bool sql_run(const Sql *sql, Database *database, CellsSink sink, void *context, Error **error);

/* The text of a counter, or of a change pointer's number. */
bool sql_read_number(Slice text, int64_t *number, Error **error);
/* All such numbers lie between this and its negative. */
#define SQL_NUMBER_BOUND (INT64_MAX / 2)

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sql, sql_clear)
