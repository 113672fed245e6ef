/* An application of one table, and what becomes of its messages. Single quotes stand for double ones. */
#pragma once

#include "posting/change.h"
#include "posting/posting.h"
#include "rows.h"

#define TOPIC "shop.public.items"
#define DECIMAL(precision, scale)                                                                            \
    "{'type':'bytes','logicalType':'decimal','precision':" #precision ",'scale':" #scale "}"

static inline char *quoted(const char *text)
{
    return text ? g_strdelimit(g_strdup(text), "'", '"') : NULL;
}

/* Its key is the first field. */
static inline Application *table_of(const char *fields)
{
    Application *application = application_new("shop");
    application->input = INPUT_DEBEZIUM;
    application->decimals = DECIMALS_UNSAID;
    g_autofree char *schema = record_of(fields);
    g_autoptr(Error) error = NULL;
    Datasource *datasource = datasource_new("items", slice_of_text(schema), &error);
    assert_no_error(error);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    datasource->mapping = mapping_new(datasource->structure, names);
    datasource->topic = g_strdup(TOPIC);
    field_list_add(&datasource->key, 0);
    g_ptr_array_add(application->datasources, datasource);
    g_ptr_array_add(application->topics, datasource->topic);
    return application;
}

static inline void put_row_text(const Structure *structure, Slice row, Buffer *out)
{
    size_t count = structure_field_count(structure);
    g_autofree Slice *values = g_new(Slice, count);
    Cursor cursor = cursor_of(row);
    assert_true(row_split(structure, &cursor, values, NULL));
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, i > 0 ? "," : "");
        if (row_value_null(structure, i, values[i]))
            buffer_append_text(out, "null");
        else
            row_value_put_text(structure, i, values[i], out);
    }
}
