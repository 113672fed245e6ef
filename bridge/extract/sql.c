#include "extract/sql.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "codec/text.h"

enum {
    LONG_DIGITS = 19,
};

Sql sql_begin(const char *format, ...)
{
    Sql sql = {g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(Parameter))};
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(sql.text, format, arguments);
    va_end(arguments);
    return sql;
}

void sql_clear(Sql *sql)
{
    g_string_free(sql->text, TRUE);
    g_array_unref(sql->parameters);
}

void sql_add(Sql *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(sql->text, format, arguments);
    va_end(arguments);
}

void sql_bind(Sql *sql, ColumnKind kind, Slice text)
{
    Parameter parameter = {.kind = kind};
    int size = g_snprintf(parameter.text, sizeof parameter.text, "%.*s", SLICE_ARGS(text));
    g_assert((size_t)size < sizeof parameter.text);
    g_array_append_val(sql->parameters, parameter);
    g_string_append_c(sql->text, '?');
}

/* PostgreSQL would give it the column's type, which may be too narrow. SQLite would leave it a text. */
void sql_bind_number(Sql *sql, const Database *database, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    bool cast = database_dialect(database) != DIALECT_STANDARD;
    g_string_append(sql->text, cast ? "CAST(" : "");
    sql_bind(sql, COLUMN_NUMBER, slice_of_text(text));
    g_string_append(sql->text, cast ? " AS bigint)" : "");
}

bool sql_run(const Sql *sql, Database *database, CellsSink sink, void *context, Error **error)
{
    Query query = {sql->text->str, (const Parameter *)sql->parameters->data, sql->parameters->len};
    return database_query(database, &query, sink, context, error);
}

bool sql_read_number(Slice text, int64_t *number, Error **error)
{
    Decimal value = 0;
    if (decimal_parse(text, (DecimalType){.precision = LONG_DIGITS}, false, &value) == DECIMAL_OK &&
        ABS(value) < SQL_NUMBER_BOUND) {
        *number = (int64_t)value;
        return true;
    }
    g_autofree char *excerpt = text_excerpt(text);
    return error_raise(error, ERROR_FAILED, "invalid_delta_value",
                       "\"{value}\" is not a whole number below 2^62", fact_text("value", excerpt));
}
