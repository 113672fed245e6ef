/* The port in a build without ODBC, where nothing gets past database_init. */
#include "database/database.h"

bool database_init(Error **error)
{
    error_raise(error, ERROR_USAGE, "built_without_odbc",
                "this deltaq was built without ODBC, so it cannot read a database");
    return error_hint(error,
                      "build it with DELTAQ_ODBC=ON; or export the rows, and use `deltaq post --contains` "
                      "or `deltaq setup load` on the file");
}

Database *database_new(G_GNUC_UNUSED const DatabaseSettings *settings, G_GNUC_UNUSED DatabaseVigil vigil,
                       G_GNUC_UNUSED void *context)
{
    g_assert_not_reached();
}

void database_free(G_GNUC_UNUSED Database *database)
{
    g_assert_not_reached();
}

SqlDialect database_dialect(G_GNUC_UNUSED const Database *database)
{
    g_assert_not_reached();
}

void database_put_name(G_GNUC_UNUSED const Database *database, G_GNUC_UNUSED const char *name,
                       G_GNUC_UNUSED GString *sql)
{
    g_assert_not_reached();
}

bool database_query(G_GNUC_UNUSED Database *database, G_GNUC_UNUSED const Query *query,
                    G_GNUC_UNUSED CellsSink sink, G_GNUC_UNUSED void *context, G_GNUC_UNUSED Error **error)
{
    g_assert_not_reached();
}

GPtrArray *database_describe(G_GNUC_UNUSED Database *database, G_GNUC_UNUSED const char *sql,
                             G_GNUC_UNUSED Error **error)
{
    g_assert_not_reached();
}
