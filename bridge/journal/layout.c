#include "journal/layout.h"

#include "codec/projection.h"
#include "codec/resolver.h"
#include "posting/change.h"

void layout_put(Buffer *out, const Application *application)
{
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        binary_put_bytes(out, slice_of_text(datasource->name));
        binary_put_bytes(out, slice_of_text(structure_text(datasource->row_structure)));
    }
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
} Route;

struct Layouts {
    const Application *application;
    LayoutSource source;
    void *context;
    GHashTable *routes; /* by the layout's id, a GArray of Route */
    const Route *found;
    Buffer converted;
};

static void route_clear(void *item)
{
    Route *route = item;
    resolver_free(route->resolver);
    g_free(route->schema);
}

Layouts *layouts_new(const Application *application, LayoutSource source, void *context)
{
    Layouts *layouts = g_new(Layouts, 1);
    *layouts = (Layouts){
        application, source, context,
        .routes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref)};
    return layouts;
}

void layouts_free(Layouts *layouts)
{
    if (layouts == NULL)
        return;
    g_hash_table_unref(layouts->routes);
    buffer_release(&layouts->converted);
    g_free(layouts);
}

static GArray *routes_of(const Application *application, Slice layout)
{
    GArray *routes = g_array_new(false, false, sizeof(Route));
    g_array_set_clear_func(routes, route_clear);
    for (Cursor entries = cursor_of(layout); cursor_left(&entries) > 0;) {
        Slice name = cursor_bytes(&entries), schema = cursor_bytes(&entries);
        g_autofree char *text = g_strndup((const char *)name.data, name.size);
        Route route = {.slot = datasource_slot(application, text)};
        const Datasource *now = route.slot == NO_SLOT ? NULL : datasource_at(application, (size_t)route.slot);
        if (now != NULL && !slice_equal(schema, slice_of_text(structure_text(now->row_structure)))) {
            g_autoptr(Structure) written = layout_structure(layout, routes->len, true, &name);
            route.resolver = resolver_new(now->structure);
            route.schema = g_strdup(written ? structure_text(written) : "");
        }
        g_array_append_val(routes, route);
    }
    return routes;
}

bool layouts_find(Layouts *layouts, uint64_t id, uint32_t written, int *slot, Error **error)
{
    GArray *routes = g_hash_table_lookup(layouts->routes, &id);
    if (routes == NULL) {
        g_auto(Buffer) layout = {0};
        if (!layouts->source(layouts->context, id, &layout, error))
            return false;
        routes = routes_of(layouts->application, buffer_slice(&layout));
        g_hash_table_insert(layouts->routes, g_memdup2(&id, sizeof id), routes);
    }
    if (written >= routes->len)
        return error_set(error, ERROR_INCONSISTENT, "stored rows do not match their layout");
    layouts->found = &g_array_index(routes, Route, written);
    *slot = layouts->found->slot;
    return true;
}

bool layouts_convert(Layouts *layouts, RowGroup *group, Error **error)
{
    const Route *route = layouts->found;
    group->datasource = (uint32_t)route->slot;
    if (route->resolver == NULL)
        return true;
    const Datasource *datasource = datasource_at(layouts->application, group->datasource);
    if (!resolver_use(route->resolver, slice_of_text(route->schema), error))
        return error_prefix(error, "%s", datasource->name);
    scratch_clear(&layouts->converted);
    Cursor rows = cursor_of(group->bytes);
    for (uint32_t i = 0; i < group->rows; i++) {
        const Slice *values = resolver_read(route->resolver, &rows, error);
        if (values == NULL)
            return false;
        buffer_append_all(&layouts->converted, values, structure_field_count(datasource->structure));
    }
    group->bytes = buffer_slice(&layouts->converted);
    return true;
}
