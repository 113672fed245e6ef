/* Private to this folder: the calls to ODBC, which block, and so belong to a thread of their own. */
#pragma once

#include <sql.h>
#include <sqlext.h>

#include "database/database.h"

typedef struct {
    char *text; /* of the connection, complete */
    int64_t timeout_us;
    SQLHENV environment;
    SQLHDBC handle;
    bool connected;
    SqlDialect dialect;
    char quote[2]; /* round a name; empty if there is none */
} Connection;

/* Into one of all zeroes, which the caller clears whatever the result. It reads the password. */
bool connection_prepare(Connection *connection, const DatabaseSettings *settings, Error **error);
bool connection_open(Connection *connection, Error **error);
void connection_clear(Connection *connection);
/* Sets the error from the handle's diagnostics. Returns false. */
bool connection_fail(const Connection *connection, SQLSMALLINT type, SQLHANDLE handle, Error **error);

typedef struct Statement Statement;

/* Runs the query, which must outlive the result. */
Statement *statement_open(const Connection *connection, const Query *query, Error **error);
void statement_free(Statement *statement);
/* Of Column. */
GPtrArray *statement_columns(const Statement *statement);
/* Appends the next row's cells to `block`: each one's int32_t size, -1 for null, and its bytes. */
bool statement_fetch(Statement *statement, Buffer *block, bool *ended, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, statement_free)
