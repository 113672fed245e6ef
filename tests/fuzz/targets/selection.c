/* Conditions, one a line, on the datasource that has every type. */
#include "model/selection.h"
#include "codec/row.h"
#include "codec/value.h"
#include "posting/change.h"
#include "site.h"

enum {
    CONDITIONS_MAX = 16
};

static Selection *parse_one(const Datasource *datasource, const char *condition)
{
    g_autoptr(GPtrArray) conditions = g_ptr_array_new();
    g_ptr_array_add(conditions, (char *)condition);
    return selection_parse(datasource, conditions, NULL);
}

/* A row of blanks, but for the value that the condition names, if it is one. */
static bool row_for(const Structure *structure, const char *condition, Buffer *row, Slice *values)
{
    g_auto(GStrv) sides = g_strsplit(condition, "=", 2);
    int named = structure_find(structure, sides[0]);
    bool plain = sides[1][0] != '\0' && !strstr(sides[1], "..") && !strchr(sides[1], '\\');
    for (size_t i = 0; i < structure_field_count(structure); i++) {
        const Field *field = &structure_fields(structure)[i];
        size_t start = row->size;
        if ((int)i == named && plain && value_from_text(field, slice_of_text(sides[1]), false, row, NULL))
            continue;
        plain = plain && (int)i != named;
        row->size = start;
        value_put_blank(field, row);
    }
    Cursor cursor = cursor_of(buffer_slice(row));
    g_assert_true(row_split(structure, &cursor, values, NULL));
    return plain;
}

static void check_condition(const Datasource *datasource, const Selection *all, const char *condition)
{
    g_autoptr(Selection) one = parse_one(datasource, condition);
    g_assert(one != NULL && selection_overlaps(one, all) && selection_overlaps(all, one));
    g_auto(Buffer) row = {0};
    g_autofree Slice *values = g_new(Slice, structure_field_count(datasource->structure));
    if (row_for(datasource->structure, condition, &row, values)) {
        g_assert(selection_matches(one, values, false));
        check_values(datasource->structure, values);
    }
    selection_matches(all, values, true);
}

static void run(Slice input)
{
    g_autoptr(GPtrArray) lines = parts_of(input, '\n', CONDITIONS_MAX);
    g_autoptr(GPtrArray) conditions = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < lines->len; i++)
        g_ptr_array_add(conditions, text_from(part_at(lines, i)));
    const Datasource *after_images = datasource_at(site_application("strict"), 0);
    selection_free(selection_parse(after_images, conditions, NULL));
    Error *error = NULL;
    g_autoptr(Selection) selection = selection_parse(site_datasource(), conditions, &error);
    if (!explained(selection != NULL, &error))
        return;
    g_assert(selection_is_all(selection) == (conditions->len == 0));
    for (guint i = 0; i < conditions->len; i++)
        check_condition(site_datasource(), selection, conditions->pdata[i]);
}

const Target selection_target = {"selection", run, NULL};
