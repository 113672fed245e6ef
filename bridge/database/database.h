/* The database port: all that the bridge knows of ODBC. For one thread. No error shows a password. */
#pragma once

#include "base/buffer.h"
#include "model/extractor.h"

typedef struct Database Database;

/* Call it before any thread starts. Fails in a build without ODBC. */
bool database_init(Error **error);

/* Called several times a second while the database works. False gives the query up. */
typedef bool (*DatabaseVigil)(void *context, Error **error);

/* Connects at the first query. `settings` are borrowed; `vigil` may be NULL. */
Database *database_new(const DatabaseSettings *settings, DatabaseVigil vigil, void *context);
void database_free(Database *database);

typedef enum {
    DIALECT_STANDARD,
    DIALECT_POSTGRESQL,
    DIALECT_SQLITE,
} SqlDialect;

/* These two are known after a query. */
SqlDialect database_dialect(const Database *database);
/* Appends the name, quoted. */
void database_put_name(const Database *database, const char *name, GString *sql);

typedef enum {
    COLUMN_TEXT, /* and whatever is none of the others */
    COLUMN_BINARY,
    COLUMN_NUMBER,
    COLUMN_DATE,
    COLUMN_TIME,
    COLUMN_TIMESTAMP,
} ColumnKind;

typedef struct {
    char *name;
    ColumnKind kind;
    bool padded; /* with blanks, as CHAR(N) is */
} Column;

typedef struct {
    ColumnKind kind; /* a number, a date or a timestamp */
    char text[40];
} Parameter;

typedef struct {
    const char *sql;
    const Parameter *parameters; /* one for each question mark */
    size_t parameter_count;
} Query;

/* A cell is UTF-8 text, or the bytes of a binary column, or absent for null. It is borrowed for the call. */
typedef bool (*CellsSink)(void *context, const Slice *cells, Error **error);

/* Gives the rows as they come, in bounded memory. After an error the database can only be freed. */
bool database_query(Database *database, const Query *query, CellsSink sink, void *context, Error **error);
/* Of Column, for a query that gives no rows. */
GPtrArray *database_describe(Database *database, const char *sql, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_free)
