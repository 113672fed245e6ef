#include "extract/relation.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "codec/text.h"

enum {
    LONG_DIGITS = 19,
};

Relation *relation_open(Database *database, const char *query, const char *name, const char *alias,
                        Error **error)
{
    int size = (int)strlen(query);
    while (size > 0 && (query[size - 1] == ';' || g_ascii_isspace(query[size - 1])))
        size--;
    g_autoptr(Relation) relation = g_new(Relation, 1);
    /* The line break ends a comment. */
    *relation = (Relation){database, name, alias, g_strdup_printf("(%.*s\n) %s", size, query, alias), NULL};
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s WHERE 1 = 0", relation->from);
    if ((relation->columns = database_describe(database, sql, error)) != NULL)
        return g_steal_pointer(&relation);
    if (error != NULL && (*error)->hint == NULL && (*error)->kind == ERROR_FAILED) {
        error_hint(error, "it must be one SELECT that can stand in a FROM clause, with no parameters");
        error_prefix(error, "%s", name);
    }
    return NULL;
}

void relation_free(Relation *relation)
{
    if (relation == NULL)
        return;
    g_clear_pointer(&relation->columns, g_ptr_array_unref);
    g_free(relation->from);
    g_free(relation);
}

static guint find_columns(const Relation *relation, const char *name,
                          int (*compare)(const char *, const char *), const Column **found)
{
    guint count = 0;
    for (guint i = 0; i < relation->columns->len; i++) {
        const Column *column = relation->columns->pdata[i];
        if (compare(column->name, name) == 0 && count++ == 0)
            *found = column;
    }
    return count;
}

const Column *relation_column(const Relation *relation, const char *name, Error **error)
{
    const Column *found = NULL;
    guint count = find_columns(relation, name, strcmp, &found);
    if (count == 0)
        count = find_columns(relation, name, g_ascii_strcasecmp, &found);
    if (count == 1)
        return found;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < relation->columns->len; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "",
                               ((Column *)relation->columns->pdata[i])->name);
    error_set(error, ERROR_FAILED, "%s has %s column %s", relation->name, count ? "more than one" : "no",
              name);
    error_hint(error, "it has %s; name a column or a constant with AS", names->str);
    return NULL;
}

char *relation_reference(const Relation *relation, const Column *column)
{
    GString *text = g_string_new(relation->alias);
    database_put_name(relation->database, column->name, g_string_append_c(text, '.'));
    return g_string_free(text, FALSE);
}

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

Query sql_query(const Sql *sql)
{
    return (Query){sql->text->str, (const Parameter *)sql->parameters->data, sql->parameters->len};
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
    return error_set(error, ERROR_FAILED, "\"%s\" is not a whole number below 2^62", excerpt);
}
