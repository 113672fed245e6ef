#include "extract/relation.h"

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
    error_raise(error, ERROR_FAILED, count ? "column_repeated" : "column_not_found",
                count ? "{relation} has more than one column {column}" : "{relation} has no column {column}",
                fact_text("relation", relation->name), fact_text("column", name));
    error_hint(error, "it has %s; name a column or a constant with AS", names->str);
    return NULL;
}

char *relation_reference(const Relation *relation, const Column *column)
{
    GString *text = g_string_new(relation->alias);
    database_put_name(relation->database, column->name, g_string_append_c(text, '.'));
    return g_string_free(text, FALSE);
}
