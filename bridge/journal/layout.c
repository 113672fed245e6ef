#include "journal/layout.h"

#include "codec/projection.h"
#include "codec/resolver.h"
#include "posting/change.h"

void layout_put_datasource(Buffer *out, const Datasource *datasource)
{
    binary_put_bytes(out, slice_of_text(datasource->name));
    binary_put_bytes(out, slice_of_text(structure_text(datasource->row_structure)));
}

void layout_put(Buffer *out, const Application *application)
{
    for (guint i = 0; i < application->datasources->len; i++)
        layout_put_datasource(out, application->datasources->pdata[i]);
}

Structure *layout_structure(Slice layout, uint32_t slot, bool extract, Slice *name)
{
    Slice schema = {0};
    Cursor entries = cursor_of(layout);
    for (uint32_t i = 0; i <= slot && !entries.broken; i++) {
        *name = cursor_bytes(&entries);
        schema = cursor_bytes(&entries);
    }
    g_autoptr(Structure) rows = entries.broken ? NULL : structure_parse(schema, NULL);
    if (rows == NULL || !extract || structure_field_count(rows) <= ROW_ADDED_FIELDS)
        return g_steal_pointer(&rows);
    g_autoptr(Projection) fields = projection_new(rows, "");
    for (size_t i = 0; i < structure_field_count(rows) - ROW_ADDED_FIELDS; i++)
        projection_keep(fields, i);
    return projection_finish(fields);
}

/* One datasource of one layout. */
typedef struct {
    int slot;
    Resolver *resolver; /* NULL if its rows need no conversion */
    char *schema;
} Entry;

struct Layouts {
    const Application *application;
    LayoutSource source;
    void *context;
    GHashTable *by_id; /* for each layout, a GArray of Entry */
    const Entry *found;
    Buffer converted;
};

static void entry_clear(void *item)
{
    Entry *entry = item;
    resolver_free(entry->resolver);
    g_free(entry->schema);
}

Layouts *layouts_new(const Application *application, LayoutSource source, void *context)
{
    Layouts *layouts = g_new(Layouts, 1);
    *layouts = (Layouts){
        application, source, context,
        .by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref)};
    return layouts;
}

void layouts_free(Layouts *layouts)
{
    if (layouts == NULL)
        return;
    g_hash_table_unref(layouts->by_id);
    buffer_release(&layouts->converted);
    g_free(layouts);
}

static GArray *compile_entries(const Application *application, Slice layout)
{
    GArray *entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(entries, entry_clear);
    for (Cursor rest = cursor_of(layout); cursor_left(&rest) > 0;) {
        Slice name = cursor_bytes(&rest), schema = cursor_bytes(&rest);
        g_autofree char *text = slice_dup(name);
        Entry entry = {.slot = datasource_slot(application, text)};
        const Datasource *now = entry.slot == NO_SLOT ? NULL : datasource_at(application, (size_t)entry.slot);
        if (now != NULL && !slice_equal(schema, slice_of_text(structure_text(now->row_structure)))) {
            g_autoptr(Structure) written = layout_structure(layout, entries->len, true, &name);
            entry.resolver = resolver_new(now->structure);
            entry.schema = g_strdup(written ? structure_text(written) : "");
        }
        g_array_append_val(entries, entry);
    }
    return entries;
}

bool layouts_find(Layouts *layouts, uint64_t id, uint32_t written, int *slot, Error **error)
{
    GArray *entries = g_hash_table_lookup(layouts->by_id, &id);
    if (entries == NULL) {
        g_auto(Buffer) layout = {0};
        if (!layouts->source(layouts->context, id, &layout, error))
            return false;
        entries = compile_entries(layouts->application, buffer_slice(&layout));
        g_hash_table_insert(layouts->by_id, g_memdup2(&id, sizeof id), entries);
    }
    if (written >= entries->len)
        return error_raise(error, ERROR_INCONSISTENT, "layout_mismatch",
                           "stored rows do not match their layout");
    layouts->found = &g_array_index(entries, Entry, written);
    *slot = layouts->found->slot;
    return true;
}

bool layouts_convert(Layouts *layouts, RowGroup *group, Error **error)
{
    const Entry *entry = layouts->found;
    group->datasource = (uint32_t)entry->slot;
    if (entry->resolver == NULL)
        return true;
    const Datasource *datasource = datasource_at(layouts->application, group->datasource);
    if (!resolver_use(entry->resolver, slice_of_text(entry->schema), error)) {
        error_add_fact(error, fact_text("datasource", datasource->name));
        return error_prefix(error, "%s", datasource->name);
    }
    scratch_clear(&layouts->converted);
    Cursor rows = cursor_of(group->bytes);
    for (uint32_t i = 0; i < group->rows; i++) {
        const Slice *values = resolver_read(entry->resolver, &rows, error);
        if (values == NULL)
            return false;
        buffer_append_all(&layouts->converted, values, structure_field_count(datasource->structure));
    }
    group->bytes = buffer_slice(&layouts->converted);
    return true;
}
