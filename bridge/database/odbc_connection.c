#include "database/odbc.h"

#include "base/secret.h"

enum {
    LOGIN_SECONDS = 15,
    MESSAGE_BYTES = 2048,
};

/* Without these, the drivers of PostgreSQL and SQLite read a whole result into memory, and SQLite's creates a
 * database whose path is misspelt. Drivers ignore the keywords of others. */
static const struct {
    const char *keyword;
    const char *value;
} defaults[] = {{"UseDeclareFetch", "1"}, {"Fetch", "2000"}, {"StepAPI", "1"}, {"NoCreat", "1"}};

bool database_init(G_GNUC_UNUSED Error **error)
{
    /* PostgreSQL's driver would convert texts to the locale's encoding. */
    return g_setenv("PGCLIENTENCODING", "UTF8", TRUE);
}

static char *read_password(const DatabaseSettings *settings, Error **error)
{
    if (settings->password_file == NULL)
        return g_strdup(settings->password ? settings->password : "");
    char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(settings->password_file, &text, NULL, &cause))
        text[strcspn(text, "\r\n")] = '\0';
    else
        error_raise(error, ERROR_USAGE, "file_unreadable", "password_file: {reason}",
                    fact_text("reason", cause->message));
    return text;
}

static void note_secrets(const char *text)
{
    g_autoptr(GRegex) form = g_regex_new(CONNECTION_SECRET_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(form, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *secret = g_match_info_fetch(match, 1);
        secret_add(secret);
    }
}

static void add_attribute(GString *text, const char *keyword, const char *value)
{
    g_string_append_printf(text, "%s%s=%s", g_str_has_suffix(text->str, ";") ? "" : ";", keyword, value);
}

bool connection_prepare(Connection *connection, const DatabaseSettings *settings, Error **error)
{
    connection->timeout_us = settings->timeout_us;
    g_autofree char *password = read_password(settings, error);
    if (password == NULL)
        return false;
    GString *text = g_string_new(settings->connection);
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++) {
        g_autofree char *given = g_strdup_printf("(^|;)\\s*%s\\s*=", defaults[i].keyword);
        if (!g_regex_match_simple(given, settings->connection, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            add_attribute(text, defaults[i].keyword, defaults[i].value);
    }
    if (settings->user != NULL)
        add_attribute(text, "UID", settings->user);
    if (password[0] != '\0') {
        g_autoptr(GString) braced = g_string_new(password);
        g_string_replace(braced, "}", "}}", 0);
        add_attribute(text, "PWD", g_string_append_c(g_string_prepend_c(braced, '{'), '}')->str);
        secret_add(password);
    }
    note_secrets(text->str);
    connection->text = g_string_free(text, FALSE);
    return true;
}

bool connection_fail(const Connection *connection, SQLSMALLINT type, SQLHANDLE handle, Error **error)
{
    char state[SQL_SQLSTATE_SIZE + 1] = "", message[MESSAGE_BYTES] = "the driver gives no reason";
    SQLGetDiagRec(type, handle, 1, (SQLCHAR *)state, &(SQLINTEGER){0}, (SQLCHAR *)message, sizeof message,
                  &(SQLSMALLINT){0});
    g_autofree char *quoted = secret_quote(message);
    g_autofree char *valid = g_utf8_make_valid(quoted, -1);
    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(blanks, valid, -1, 0, " ", 0, NULL);
    /* SQL's class 08 is for connections; with 57P, PostgreSQL ends a session. */
    bool lost = connection->connected && (g_str_has_prefix(state, "08") || g_str_has_prefix(state, "57P"));
    error_raise(error, ERROR_FAILED, "database_failed", "{reason} (SQLSTATE {sqlstate})",
                fact_text("reason", g_strstrip(line)), fact_text("sqlstate", state));
    return lost ? error_prefix(error, "the connection to the database was lost") : false;
}

static void learn_dialect(Connection *connection)
{
    char product[64] = "";
    SQLGetInfo(connection->handle, SQL_DBMS_NAME, product, sizeof product, NULL);
    SQLGetInfo(connection->handle, SQL_IDENTIFIER_QUOTE_CHAR, connection->quote, sizeof connection->quote,
               NULL);
    g_strstrip(connection->quote);
    connection->dialect = g_str_equal(product, "PostgreSQL") ? DIALECT_POSTGRESQL
                          : g_str_equal(product, "SQLite")   ? DIALECT_SQLITE
                                                             : DIALECT_STANDARD;
}

bool connection_open(Connection *connection, Error **error)
{
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, NULL, &connection->environment)) ||
        !SQL_SUCCEEDED(
            SQLSetEnvAttr(connection->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, connection->environment, &connection->handle)))
        return error_raise(error, ERROR_FAILED, "odbc_unavailable", "the ODBC driver manager does not start");
    SQLSetConnectAttr(connection->handle, SQL_ATTR_LOGIN_TIMEOUT, (SQLPOINTER)LOGIN_SECONDS, 0);
    connection->connected = SQL_SUCCEEDED(SQLDriverConnect(
        connection->handle, NULL, (SQLCHAR *)connection->text, SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
    if (connection->connected) {
        learn_dialect(connection);
        return true;
    }
    connection_fail(connection, SQL_HANDLE_DBC, connection->handle, error);
    error_hint(error, "see `database` in the configuration; `odbcinst -q -d` lists the installed drivers");
    return error_prefix(error, "cannot connect to the database");
}

void connection_clear(Connection *connection)
{
    if (connection->connected)
        SQLDisconnect(connection->handle);
    if (connection->handle != NULL)
        SQLFreeHandle(SQL_HANDLE_DBC, connection->handle);
    if (connection->environment != NULL)
        SQLFreeHandle(SQL_HANDLE_ENV, connection->environment);
    g_free(connection->text);
}
