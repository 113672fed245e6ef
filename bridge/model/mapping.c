#include "model/mapping.h"

#include "codec/schema.h"

static bool unescape(char *step)
{
    char *out = step;
    for (const char *at = step; *at != '\0'; at++) {
        if (*at != '~')
            *out++ = *at;
        else if (*++at == '0' || *at == '1')
            *out++ = *at == '0' ? '~' : '/';
        else
            return false;
    }
    *out = '\0';
    return true;
}

Path *path_parse(const char *text, GPtrArray *names, Error **error)
{
    PathStart start = text[0] == '/'                 ? START_DOCUMENT
                      : g_str_has_prefix(text, "./") ? START_ROW_ONLY
                                                     : START_ROW;
    g_auto(GStrv) steps = g_strsplit(start == START_ROW ? text : strchr(text, '/') + 1, "/", -1);
    bool valid = steps[0] != NULL;
    for (char **step = steps; valid && *step != NULL; step++)
        valid = unescape(*step);
    if (!valid) {
        error_raise(error, ERROR_USAGE, "invalid_path", "'{value}' is neither a name nor a JSON Pointer",
                    fact_text("value", text));
        error_hint(error, "write, for example, total or /customer/id; within a name, ~0 is ~ and ~1 is /");
        return NULL;
    }
    guint slot = names->len;
    if (!g_ptr_array_find_with_equal_func(names, steps[0], g_str_equal, &slot))
        g_ptr_array_add(names, g_strdup(steps[0]));
    Path *path = g_new(Path, 1);
    bool is_name = start == START_ROW && steps[1] == NULL;
    *path = (Path){g_strdup(text), g_steal_pointer(&steps), slot, start, is_name, NULL};
    return path;
}

Path *path_of_number(const char *text)
{
    Path *path = g_new0(Path, 1);
    path->text = g_strdup(text);
    return path;
}

void path_free(Path *path)
{
    for (Path *next; path != NULL; path = next) {
        next = path->otherwise;
        g_free(path->text);
        g_strfreev(path->steps);
        g_free(path);
    }
}

static void add_alternative(Path *path, const char *text, GPtrArray *names)
{
    while (path->otherwise != NULL)
        path = path->otherwise;
    path->otherwise = path_parse(text, names, NULL);
}

static void sign_free(void *item)
{
    Sign *sign = item;
    path_free(sign->path);
    g_ptr_array_unref(sign->values);
    g_free(sign);
}

Mapping *mapping_new(const Structure *structure, GPtrArray *names)
{
    size_t count = structure_field_count(structure);
    Mapping *mapping = g_new(Mapping, 1);
    *mapping = (Mapping){g_ptr_array_ref(names), NULL, g_new0(FieldSource, count), count,
                         g_ptr_array_new_with_free_func(sign_free)};
    json_auto_t *schema = schema_load(slice_of_text(structure_text(structure)), NULL);
    for (size_t i = 0; i < count; i++) {
        Path *path = path_parse(structure_field_name(structure, i), names, NULL);
        const json_t *aliases =
            json_object_get(json_array_get(json_object_get(schema, "fields"), i), "aliases");
        for (size_t k = 0; k < json_array_size(aliases); k++) {
            const char *alias = schema_string(json_array_get(aliases, k));
            if (structure_find(structure, alias) < 0)
                add_alternative(path, alias, names);
        }
        mapping->fields[i].paths = g_ptr_array_new_with_free_func((GDestroyNotify)path_free);
        g_ptr_array_add(mapping->fields[i].paths, path);
    }
    return mapping;
}

void mapping_free(Mapping *mapping)
{
    if (mapping == NULL)
        return;
    for (size_t i = 0; i < mapping->field_count; i++)
        g_ptr_array_unref(mapping->fields[i].paths);
    g_free(mapping->fields);
    path_free(mapping->rows);
    g_ptr_array_unref(mapping->signs);
    g_ptr_array_unref(mapping->names);
    g_free(mapping);
}

void mapping_follow(const Mapping *mapping, const Structure *structure, Path *path)
{
    int field = structure_find(structure, path->text);
    if (field >= 0 && mapping->fields[field].overridden && mapping->fields[field].kind == SOURCE_PATH)
        add_alternative(path, ((const Path *)mapping->fields[field].paths->pdata[0])->text, mapping->names);
}

Sign *mapping_add_sign(Mapping *mapping, Path *path)
{
    Sign *sign = g_new(Sign, 1);
    *sign = (Sign){path, g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(mapping->signs, sign);
    return sign;
}
