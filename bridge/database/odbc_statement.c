#include "base/limits.h"
#include "database/odbc.h"

enum {
    NAME_BYTES = 512,
    CHUNK_BYTES = 2048,
    TIMESTAMP_CHARS = 26,
    TIMESTAMP_PLACES = 6,
};

typedef struct {
    SQLSMALLINT type; /* SQL_C_CHAR or SQL_C_BINARY */
    SQLLEN size;
    char bytes[CHUNK_BYTES];
} Cell;

struct Statement {
    const Connection *connection;
    SQLHSTMT handle;
    GPtrArray *columns;
    Cell *cells;
    /* The driver fills the cells as it fetches, which is quicker. Few can then still give a longer value. */
    bool bound;
};

static bool fail(const Statement *statement, Error **error)
{
    return connection_fail(statement->connection, SQL_HANDLE_STMT, statement->handle, error);
}

/* PostgreSQL and SQLite read a time's text themselves, and their drivers would drop its offset. */
static SQLSMALLINT parameter_type(const Statement *statement, ColumnKind kind)
{
    if (kind == COLUMN_NUMBER)
        return SQL_BIGINT;
    if (statement->connection->dialect != DIALECT_STANDARD)
        return SQL_VARCHAR;
    return kind == COLUMN_DATE ? SQL_TYPE_DATE : SQL_TYPE_TIMESTAMP;
}

static bool execute(Statement *statement, const Query *query, Error **error)
{
    SQLULEN seconds = (SQLULEN)((statement->connection->timeout_us + SECOND_US - 1) / SECOND_US);
    SQLSetStmtAttr(statement->handle, SQL_ATTR_QUERY_TIMEOUT, (SQLPOINTER)seconds, 0);
    for (size_t i = 0; i < query->parameter_count; i++) {
        static SQLLEN terminated = SQL_NTS;
        const Parameter *parameter = &query->parameters[i];
        SQLSMALLINT type = parameter_type(statement, parameter->kind);
        bool stamp = type == SQL_TYPE_TIMESTAMP;
        if (!SQL_SUCCEEDED(SQLBindParameter(
                statement->handle, (SQLUSMALLINT)(i + 1), SQL_PARAM_INPUT, SQL_C_CHAR, type,
                stamp ? TIMESTAMP_CHARS : sizeof parameter->text, stamp ? TIMESTAMP_PLACES : 0,
                (SQLPOINTER)parameter->text, sizeof parameter->text, &terminated)))
            return fail(statement, error);
    }
    SQLRETURN result = SQLExecDirect(statement->handle, (SQLCHAR *)query->sql, SQL_NTS);
    return SQL_SUCCEEDED(result) || result == SQL_NO_DATA || fail(statement, error);
}

static ColumnKind kind_of(SQLSMALLINT type)
{
    switch (type) {
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return COLUMN_BINARY;
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT:
    case SQL_NUMERIC:
    case SQL_DECIMAL:
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return COLUMN_NUMBER;
    case SQL_TYPE_DATE:
        return COLUMN_DATE;
    case SQL_TYPE_TIME:
        return COLUMN_TIME;
    case SQL_TYPE_TIMESTAMP:
        return COLUMN_TIMESTAMP;
    default:
        return COLUMN_TEXT;
    }
}

static void column_free(void *column)
{
    g_free(((Column *)column)->name);
    g_free(column);
}

static bool describe(Statement *statement, Error **error)
{
    SQLSMALLINT count = 0;
    if (!SQL_SUCCEEDED(SQLNumResultCols(statement->handle, &count)))
        return fail(statement, error);
    statement->cells = g_new(Cell, count);
    for (SQLSMALLINT i = 0; i < count; i++) {
        char name[NAME_BYTES] = "";
        SQLSMALLINT type = 0;
        if (!SQL_SUCCEEDED(SQLDescribeCol(statement->handle, i + 1, (SQLCHAR *)name, sizeof name, NULL, &type,
                                          NULL, NULL, NULL)))
            return fail(statement, error);
        Column column = {g_strdup(name), kind_of(type), type == SQL_CHAR || type == SQL_WCHAR};
        g_ptr_array_add(statement->columns, g_memdup2(&column, sizeof column));
        Cell *cell = &statement->cells[i];
        cell->type = column.kind == COLUMN_BINARY ? SQL_C_BINARY : SQL_C_CHAR;
        if (statement->bound && !SQL_SUCCEEDED(SQLBindCol(statement->handle, i + 1, cell->type, cell->bytes,
                                                          CHUNK_BYTES, &cell->size)))
            return fail(statement, error);
    }
    return true;
}

Statement *statement_open(const Connection *connection, const Query *query, Error **error)
{
    g_autoptr(Statement) statement = g_new(Statement, 1);
    *statement = (Statement){connection, .columns = g_ptr_array_new_with_free_func(column_free),
                             .bound = connection->dialect == DIALECT_POSTGRESQL};
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, connection->handle, &statement->handle))) {
        connection_fail(connection, SQL_HANDLE_DBC, connection->handle, error);
        return NULL;
    }
    return execute(statement, query, error) && describe(statement, error) ? g_steal_pointer(&statement)
                                                                          : NULL;
}

void statement_free(Statement *statement)
{
    if (statement->handle != NULL)
        SQLFreeHandle(SQL_HANDLE_STMT, statement->handle);
    g_ptr_array_unref(statement->columns);
    g_free(statement->cells);
    g_free(statement);
}

GPtrArray *statement_columns(const Statement *statement)
{
    return statement->columns;
}

/* A text ends with a NUL. */
static SQLLEN room_in(const Cell *cell)
{
    return CHUNK_BYTES - (cell->type == SQL_C_CHAR);
}

static bool is_cut(const Cell *cell)
{
    return cell->size == SQL_NO_TOTAL || cell->size > room_in(cell);
}

/* It stops once the value is too long for any row, and leaves the refusal to whoever can name that row. */
static bool get_in_chunks(Statement *statement, guint column, Buffer *block, Error **error)
{
    Cell *cell = &statement->cells[column];
    size_t start = block->size;
    do {
        SQLRETURN result =
            SQLGetData(statement->handle, column + 1, cell->type, cell->bytes, CHUNK_BYTES, &cell->size);
        if (result == SQL_NO_DATA)
            return true;
        if (!SQL_SUCCEEDED(result))
            return fail(statement, error);
        if (cell->size != SQL_NULL_DATA)
            buffer_append(block, slice_of(cell->bytes, (size_t)(is_cut(cell) ? room_in(cell) : cell->size)));
    } while (is_cut(cell) && block->size - start <= ROW_BYTES_MAX);
    return true;
}

bool statement_fetch(Statement *statement, Buffer *block, bool *ended, Error **error)
{
    SQLRETURN result = SQLFetch(statement->handle);
    if ((*ended = result == SQL_NO_DATA))
        return true;
    if (!SQL_SUCCEEDED(result))
        return fail(statement, error);
    for (guint i = 0; i < statement->columns->len; i++) {
        Cell *cell = &statement->cells[i];
        int32_t size = 0;
        buffer_append(block, slice_of(&size, sizeof size));
        size_t start = block->size;
        if (!statement->bound || is_cut(cell)) {
            if (!get_in_chunks(statement, i, block, error))
                return false;
        } else if (cell->size > 0) {
            buffer_append(block, slice_of(cell->bytes, (size_t)cell->size));
        }
        size = cell->size == SQL_NULL_DATA ? -1 : (int32_t)(block->size - start);
        memcpy(block->data + start - sizeof size, &size, sizeof size);
    }
    return true;
}
