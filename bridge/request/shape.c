#include "base/suggest.h"
#include "codec/projection.h"
#include "codec/second_reader.h"
#include "codec/sum.h"
#include "request/view.h"

const char *const view_names[] = {
    [VIEW_IMAGES] = "images", [VIEW_LATEST] = "latest", [VIEW_NET] = "net", NULL};

static const struct {
    const char *name;
    const char *type;
} request_fields[ROW_REQUEST_FIELDS] = {
    [ROW_REQUEST] = {"_request", "string"},
    [ROW_LANE] = {"_lane", "int"},
    [ROW_LUW] = {"_luw", "long"},
    [ROW_NUMBER] = {"_row", "long"},
};

static bool refuse_by(const Datasource *datasource, const char *name, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++) {
        if (!field_list_has(&datasource->key_figures, i))
            g_ptr_array_add(names, (char *)structure_field_name(datasource->structure, i));
    }
    if (structure_find(datasource->structure, name) >= 0)
        error_raise(error, ERROR_USAGE, "field_unsuitable",
                    "--by: '{field}' is a key figure of {datasource}, so it is summed",
                    fact_text("field", name), fact_text("datasource", datasource->name));
    else
        error_raise(error, ERROR_USAGE, "unknown_field", "--by: {datasource} has no field '{field}'",
                    fact_text("datasource", datasource->name), fact_text("field", name));
    return error_suggest(error, name, names);
}

static bool check_by(const Datasource *datasource, char **names, Error **error)
{
    if (names[0] == NULL)
        return refuse_by(datasource, "", error);
    for (char **name = names; *name != NULL; name++) {
        int field = structure_find(datasource->structure, g_strstrip(*name));
        if (field < 0 || field_list_has(&datasource->key_figures, (size_t)field))
            return refuse_by(datasource, *name, error);
    }
    return true;
}

static bool check_summable(const Datasource *datasource, Error **error)
{
    if (datasource->images == IMAGES_AFTER) {
        error_raise(error, ERROR_USAGE, "net_needs_before_images",
                    "--as net needs before images, and {datasource} has `images: after`",
                    fact_text("datasource", datasource->name));
        return error_hint(error, "use --as latest, and overwrite by key");
    }
    if (datasource->key_figures.count == 0) {
        error_raise(error, ERROR_USAGE, "no_key_figures",
                    "--as net has nothing to sum: {datasource} has no key figures",
                    fact_text("datasource", datasource->name));
        return error_hint(error, "use --as latest, or name its `key_figures` in the configuration");
    }
    return true;
}

static bool project_net(Shape *shape, Projection *rows, const Datasource *datasource, const char *by,
                        Error **error)
{
    g_auto(GStrv) names = by ? g_strsplit(by, ",", -1) : NULL;
    if (!check_summable(datasource, error) || (names != NULL && !check_by(datasource, names, error)))
        return false;
    const Structure *structure = datasource->structure;
    size_t count = structure_field_count(structure);
    for (size_t i = 0; i < count; i++) {
        if (names ? g_strv_contains((const char *const *)names, structure_field_name(structure, i))
                  : !field_list_has(&datasource->key_figures, i)) {
            projection_keep(rows, i);
            field_list_add(&shape->key, shape->key.count);
        }
    }
    shape->mode = shape->key.count;
    for (size_t i = 0; i < count; i++) {
        if (field_list_has(&datasource->key_figures, i)) {
            projection_add(rows, structure_field_name(structure, i),
                           sum_type(&structure_fields(structure)[i]));
            shape->mode++;
        }
    }
    projection_keep(rows, count + ROW_MODE);
    return true;
}

static void project_whole(Shape *shape, Projection *rows, const Datasource *datasource)
{
    for (size_t i = 0; i < structure_field_count(datasource->row_structure); i++)
        projection_keep(rows, i);
    for (size_t i = 0; i < datasource->key.count; i++)
        field_list_add(&shape->key, datasource->key.at[i]);
    shape->mode = structure_field_count(datasource->structure) + ROW_MODE;
}

static Structure *project_key(const Shape *shape)
{
    g_autoptr(Projection) key = projection_new(shape->structure, "Key");
    for (size_t i = 0; i < shape->key.count; i++)
        projection_keep(key, shape->key.at[i]);
    return projection_finish(key);
}

Shape *shape_new(const Datasource *datasource, const ViewOptions *options, Error **error)
{
    g_autoptr(Shape) shape = g_new0(Shape, 1);
    g_autoptr(Projection) rows = projection_new(datasource->row_structure, "");
    shape->view = options->kind;
    if (options->kind != VIEW_NET)
        project_whole(shape, rows, datasource);
    else if (!project_net(shape, rows, datasource, options->by, error))
        return NULL;
    for (size_t i = 0; i < ROW_REQUEST_FIELDS; i++)
        projection_add(rows, request_fields[i].name, json_string(request_fields[i].type));
    shape->structure = projection_finish(rows);
    shape->key_structure = project_key(shape);
    if (!second_reader_check_schema(structure_text(shape->structure), error) ||
        !second_reader_check_schema(structure_text(shape->key_structure), error))
        return NULL;
    return g_steal_pointer(&shape);
}

void shape_free(Shape *shape)
{
    if (shape == NULL)
        return;
    structure_free(shape->structure);
    structure_free(shape->key_structure);
    g_free(shape->key.at);
    g_free(shape);
}
