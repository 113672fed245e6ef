/* Aligned columns for people. Control characters in a cell are shown as escapes. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

typedef struct Table Table;

/* One heading per column, then NULL. A heading that starts with '>' aligns its column to the right. */
Table *table_new(const char *heading, ...) G_GNUC_NULL_TERMINATED;
/* The same from an array that ends with NULL. */
Table *table_new_from(const char *const *headings);
void table_free(Table *table);

/* Adds the next cell; after a row's last column comes the next row's first. */
void table_add(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A cell for each named member of `object`, then NULL. Null is a dash, and an array is its items. */
void table_add_members(Table *table, const json_t *object, ...) G_GNUC_NULL_TERMINATED;
size_t table_rows(const Table *table);
void table_print(const Table *table, FILE *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
