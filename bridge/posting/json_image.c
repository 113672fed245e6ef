#include "posting/json_image.h"

#include "codec/conversion.h"
#include "codec/field_error.h"
#include "codec/value.h"

struct JsonImage {
    const Datasource *datasource;
    const Field *fields;
    size_t count;
    Members members;
    Slice *names;  /* the fields', then those that only earlier structures have */
    GArray *heirs; /* of int, for each of the latter: the field that it stands for, or -1 */
    char *path;
    bool *rounded;
    const Token **tokens;
};

JsonImage *json_image_new(const Datasource *datasource, Strangers *strangers)
{
    size_t count = structure_field_count(datasource->structure);
    JsonImage *image = g_new(JsonImage, 1);
    *image = (JsonImage){
        .datasource = datasource,
        .fields = structure_fields(datasource->structure),
        .count = count,
        .names = g_new(Slice, count),
        .heirs = g_array_new(false, false, sizeof(int)),
        .path = g_strconcat(datasource->name, ".", NULL),
        .rounded = g_new(bool, count),
        .tokens = g_new(const Token *, count),
    };
    for (size_t i = 0; i < count; i++) {
        image->names[i] = image->fields[i].name;
        image->rounded[i] = field_list_has(&datasource->round, i);
    }
    image->members = (Members){image->names, count, image->path, strangers};
    return image;
}

void json_image_free(JsonImage *image)
{
    g_free(image->names);
    g_array_unref(image->heirs);
    g_free(image->path);
    g_free(image->rounded);
    g_free((void *)image->tokens);
    g_free(image);
}

void json_image_admit(JsonImage *image, const Structure *earlier)
{
    g_autofree int *sources = conversion_sources(earlier, image->datasource->structure);
    for (int field = 0; field < (int)structure_field_count(earlier); field++) {
        if (!members_extend(&image->members, &image->names, &image->tokens,
                            structure_fields(earlier)[field].name))
            continue;
        int heir = (int)image->count - 1;
        while (heir >= 0 && sources[heir] != field)
            heir--;
        g_array_append_val(image->heirs, heir);
    }
}

/* A producer that serves old and new nodes may give both names. The present one counts. */
static void inherit(JsonImage *image)
{
    for (guint i = 0; i < image->heirs->len; i++) {
        int heir = g_array_index(image->heirs, int, i);
        if (heir >= 0 && image->tokens[heir] == NULL)
            image->tokens[heir] = image->tokens[image->count + i];
    }
}

/* A producer that has no before images knows only the key of a row that it deletes. */
static bool put_missing(const JsonImage *image, size_t field, Side side, Buffer *out, Error **error)
{
    const Datasource *datasource = image->datasource;
    if (side != SIDE_BEFORE || datasource->images != IMAGES_AFTER || field_list_has(&datasource->key, field))
        return error_raise(error, ERROR_FAILED, "value_missing", "is missing, and the field has no default");
    value_put_blank(&image->fields[field], out);
    return true;
}

static inline bool convert(const JsonImage *image, size_t field, Side side, Buffer *out, Error **error)
{
    const Field *plan = &image->fields[field];
    if (G_LIKELY(image->tokens[field] != NULL))
        return value_from_token(plan, image->tokens[field], image->rounded[field], out, error);
    if (plan->default_value.data == NULL)
        return put_missing(image, field, side, out, error);
    buffer_append(out, plan->default_value);
    return true;
}

bool json_image_read(JsonImage *image, const Token *object, Side side, Slice *values, Buffer *scratch,
                     Error **error)
{
    if (!members_match(&image->members, object, image->tokens, error))
        return false;
    inherit(image);
    scratch_clear(scratch);
    size_t count = image->count;
    for (size_t i = 0; i < count; i++) {
        size_t start = scratch->size;
        if (!convert(image, i, side, scratch, error))
            return error_in_field(error, image->names[i]);
        values[i].size = scratch->size - start;
    }
    /* The buffer may move until its last value is in. */
    buffer_reserve(scratch, 0);
    const uint8_t *at = scratch->data;
    for (size_t i = 0; i < count; at += values[i++].size)
        values[i].data = at;
    return true;
}
