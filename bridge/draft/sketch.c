#include "draft/sketch.h"

#include "base/limits.h"
#include "codec/text.h"
#include "draft/names.h"

#define TOO_MANY "there are too many fields"

static void column_free(void *item)
{
    Column *column = item;
    g_free(column->name);
    g_free(column->path);
    g_strfreev(column->steps);
    g_ptr_array_unref(column->values);
    g_free(column);
}

Sketch *sketch_new(const char *name)
{
    Sketch *sketch = g_new(Sketch, 1);
    *sketch = (Sketch){.name = g_strdup(name),
                       .rows = g_array_new(FALSE, FALSE, sizeof(SampledRow)),
                       .columns = g_ptr_array_new_with_free_func(column_free),
                       .key = g_ptr_array_new(),
                       .omissions = g_ptr_array_new_with_free_func(g_free),
                       .advice = g_string_new(NULL)};
    return sketch;
}

void sketch_free(Sketch *sketch)
{
    g_free(sketch->name);
    g_free(sketch->topic);
    g_free(sketch->rows_path);
    g_strfreev(sketch->steps);
    g_array_unref(sketch->rows);
    g_ptr_array_unref(sketch->columns);
    g_ptr_array_unref(sketch->key);
    g_free(sketch->key_reason);
    g_ptr_array_unref(sketch->omissions);
    g_string_free(sketch->advice, TRUE);
    g_free(sketch);
}

void sketch_add_row(Sketch *sketch, const Token *object, const Sample *sample, guint group)
{
    SampledRow row = {object, sample, group};
    g_array_append_val(sketch->rows, row);
}

Column *sketch_insert_column(Sketch *sketch, guint position, const char *name, const char *path)
{
    Column *column = g_new(Column, 1);
    *column = (Column){.name = g_strdup(name), .path = g_strdup(path), .values = g_ptr_array_new()};
    g_ptr_array_insert(sketch->columns, (int)position, column);
    return column;
}

static void omit(Sketch *sketch, const char *path, const char *why)
{
    if (sketch->omitted++ >= DRAFT_REMARKS_MAX)
        return;
    g_autofree char *shown = text_excerpt(slice_of_text(path));
    g_ptr_array_add(sketch->omissions, g_strdup_printf("%s: %s", shown, why));
}

static Column *member_new(const Column *parent, const char *member)
{
    g_autoptr(GString) step = g_string_new(member);
    g_string_replace(step, "~", "~0", 0);
    g_string_replace(step, "/", "~1", 0);
    g_autoptr(GStrvBuilder) steps = g_strv_builder_new();
    if (parent != NULL)
        g_strv_builder_addv(steps, (const char **)parent->steps);
    g_strv_builder_add(steps, member);
    Column *column = g_new(Column, 1);
    *column = (Column){.steps = g_strv_builder_end(steps), .values = g_ptr_array_new()};
    column->name = g_strjoinv("_", column->steps);
    /* Written bare, these would mean the row's position, and the row. */
    bool special = g_str_equal(member, "_index") || g_str_equal(member, ".");
    column->path = parent ? g_strconcat(parent->path, "/", step->str, NULL)
                          : g_strconcat(special ? "./" : "", step->str, NULL);
    if (member[0] == '\0' || strlen(column->path) > DRAFT_PATH_BYTES_MAX)
        column->fault = "its name is empty or too long";
    return column;
}

/* One column for each name, in the order in which they first appear. The caller owns the columns. */
static GPtrArray *gather_members(const Column *parent, const GPtrArray *objects)
{
    GPtrArray *members = g_ptr_array_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < objects->len; i++) {
        const Token *object = objects->pdata[i];
        for (const Token *name = object + 1; name < token_next(object); name = token_next(name + 1)) {
            Column *column = g_hash_table_lookup(by_name, name->text);
            if (column == NULL) {
                g_ptr_array_add(members, column = member_new(parent, sampled_text(name)));
                g_hash_table_insert(by_name, (void *)name->text, column);
            }
            if (strlen(sampled_text(name)) < name->size)
                column->fault = "its name has a zero byte";
            if (!token_is_absent(name + 1)) {
                g_ptr_array_add(column->values, (void *)(name + 1));
                column->kinds |= 1U << name[1].kind;
            }
        }
    }
    return members;
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static void add_members(Sketch *sketch, const Column *parent, const GPtrArray *objects, bool flatten)
{
    g_autoptr(GPtrArray) members = gather_members(parent, objects);
    if (parent != NULL && members->len > DRAFT_FIELDS_MAX / 2) {
        omit(sketch, parent->path, "its members have too many different names");
        g_ptr_array_set_free_func(members, column_free);
        return;
    }
    for (guint i = 0; i < members->len; i++) {
        Column *column = members->pdata[i];
        /* Twice the limit, since settling drops some. */
        if (sketch->columns->len >= 2 * DRAFT_FIELDS_MAX) {
            omit(sketch, column->path, TOO_MANY);
            column_free(column);
        } else if (flatten && column->kinds == 1U << TOKEN_OBJECT && column->fault == NULL) {
            add_members(sketch, column, column->values, flatten);
            column_free(column);
        } else {
            column_infer_type(column);
            column_declare(column, sketch);
            g_ptr_array_add(sketch->columns, column);
        }
    }
}

void sketch_find_columns(Sketch *sketch, bool flatten)
{
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    for (guint i = 0; i < sketch->rows->len; i++)
        g_ptr_array_add(objects, (void *)sketch_row(sketch, i)->object);
    add_members(sketch, NULL, objects, flatten);
}

static const char *fault_of(const Column *column)
{
    if (column->fault != NULL || column->type != TYPE_NONE)
        return column->fault;
    if (column->declared || column->kinds == 1U << TOKEN_ARRAY || column->kinds == 1U << TOKEN_OBJECT)
        return "a row is flat, so it cannot hold an array or object";
    return column->kinds == 1U << TOKEN_NUMBER ? "its numbers have too many digits"
                                               : "no one type holds all its values, such as numbers and text";
}

/* A member whose name needs no change has the first claim to it. */
static void name_columns(Sketch *sketch)
{
    g_autoptr(GHashTable) taken = name_set_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint i = 0; i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        g_autofree char *valid = name_for_avro(column->name);
        bool own = column->steps != NULL && column->steps[1] == NULL && g_str_equal(valid, column->steps[0]);
        if (!own || !g_hash_table_add(taken, g_ascii_strdown(valid, -1)))
            g_ptr_array_add(others, column);
    }
    for (guint i = 0; i < others->len; i++) {
        Column *column = others->pdata[i];
        g_autofree char *wish = column->name;
        column->name = name_unique(wish, taken);
    }
}

void sketch_settle_columns(Sketch *sketch)
{
    gsize count = 0;
    g_autofree void **all = g_ptr_array_steal(sketch->columns, &count);
    for (gsize i = 0; i < count; i++) {
        Column *column = all[i];
        const char *fault = sketch->columns->len < DRAFT_FIELDS_MAX ? fault_of(column) : TOO_MANY;
        if (fault == NULL) {
            g_ptr_array_add(sketch->columns, column);
            continue;
        }
        omit(sketch, column->path, fault);
        column_free(column);
    }
    name_columns(sketch);
}

Column *sketch_column(const Sketch *sketch, const char *member)
{
    for (guint i = 0; i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        if (column->steps != NULL && column->steps[1] == NULL && g_str_equal(column->steps[0], member))
            return column;
    }
    return NULL;
}

bool sketch_is_figure(const Sketch *sketch, const Column *column)
{
    bool number = column->type == TYPE_LONG || column->type == TYPE_DECIMAL || column->type == TYPE_DOUBLE;
    return number && name_is_summable(column->name) && !g_ptr_array_find(sketch->key, column, NULL);
}

char *column_path(const Column *column, const char *start)
{
    const char *path = column->path + (g_str_has_prefix(column->path, "./") ? 2 : column->path[0] == '/');
    return g_strconcat(start, path, NULL);
}

const Token *column_value(const Column *column, const Token *object)
{
    for (char **step = column->steps; *step != NULL; step++)
        object = token_member(object, *step);
    return object;
}
