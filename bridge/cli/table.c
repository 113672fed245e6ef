#include "cli/table.h"

#include <stdarg.h>
#include <stdbool.h>

typedef struct {
    size_t width;
    bool right;
} Column;

struct Table {
    Column *columns;
    size_t column_count;
    GPtrArray *cells; /* row by row, the headings first */
};

static bool is_harmful(gunichar c)
{
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return g_unichar_iscntrl(c) || reorders || c == 0x2028 || c == 0x2029;
}

static char *make_harmless(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '\n' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : "\\t");
        else if (is_harmful(c))
            g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
        else
            g_string_append_unichar(out, c);
    }
    return g_string_free(out, FALSE);
}

static size_t display_width(const char *text)
{
    size_t width = 0;
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

Table *table_new_from(const char *const *headings)
{
    Table *table = g_new(Table, 1);
    table->column_count = g_strv_length((char **)headings);
    g_assert(table->column_count > 0);
    table->columns = g_new0(Column, table->column_count);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < table->column_count; i++) {
        table->columns[i].right = headings[i][0] == '>';
        table_add(table, "%s", headings[i] + table->columns[i].right);
    }
    return table;
}

Table *table_new(const char *heading, ...)
{
    g_autoptr(GPtrArray) headings = g_ptr_array_new();
    va_list arguments;
    va_start(arguments, heading);
    for (; heading != NULL; heading = va_arg(arguments, const char *))
        g_ptr_array_add(headings, (char *)heading);
    va_end(arguments);
    g_ptr_array_add(headings, NULL);
    return table_new_from((const char *const *)headings->pdata);
}

void table_free(Table *table)
{
    if (table == NULL)
        return;
    g_free(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table);
}

void table_add(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *cell = make_harmless(text);
    size_t width = display_width(cell);
    Column *column = &table->columns[table->cells->len % table->column_count];
    column->width = MAX(column->width, width);
    g_ptr_array_add(table->cells, cell);
}

static void put_value(GString *cell, const json_t *value)
{
    if (json_is_string(value))
        g_string_append(cell, json_string_value(value));
    else if (json_is_integer(value))
        g_string_append_printf(cell, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_boolean(value))
        g_string_append(cell, json_is_true(value) ? "yes" : "no");
}

void table_add_members(Table *table, const json_t *object, ...)
{
    va_list members;
    va_start(members, object);
    for (const char *member; (member = va_arg(members, const char *)) != NULL;) {
        const json_t *value = json_object_get(object, member);
        g_autoptr(GString) cell = g_string_new(NULL);
        put_value(cell, value);
        for (size_t i = 0; i < json_array_size(value); i++)
            put_value(g_string_append(cell, i > 0 ? " " : ""), json_array_get(value, i));
        table_add(table, "%s", cell->len > 0 ? cell->str : "-");
    }
    va_end(members);
}

size_t table_rows(const Table *table)
{
    return table->cells->len / table->column_count - 1;
}

void table_print(const Table *table, FILE *out)
{
    g_assert(table->cells->len % table->column_count == 0);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < table->cells->len; i++) {
        const Column *column = &table->columns[i % table->column_count];
        const char *cell = table->cells->pdata[i];
        int padding = (int)(column->width - display_width(cell));
        g_string_append_printf(line, "%*s%s%*s  ", column->right ? padding : 0, "", cell,
                               column->right ? 0 : padding, "");
        if ((i + 1) % table->column_count == 0) {
            fprintf(out, "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}
