#include "config/variant.h"

#include "config/keys.h"

Config *variant_new(const Config *file)
{
    Config *variant = g_memdup2(file, sizeof *file);
    variant->file = file;
    variant->unset_for_node = NULL;
    variant->applications = g_ptr_array_new();
    variant->registries = g_ptr_array_new_with_free_func((GDestroyNotify)registry_free);
    variant->databases = g_ptr_array_new_with_free_func((GDestroyNotify)database_settings_free);
    return variant;
}

static Application *next_of_file(const Config *variant)
{
    return variant->file->applications->pdata[variant->applications->len];
}

void variant_keep(Config *variant)
{
    g_ptr_array_add(variant->applications, next_of_file(variant));
}

/* As a user would write it, but with the schema's text in place of its path. */
static json_t *datasource_json(const Datasource *datasource)
{
    json_t *keys = json_pack("{ss so so ss}", "schema", structure_text(datasource->structure), "key",
                             datasource_field_names(datasource, &datasource->key), "key_figures",
                             datasource_field_names(datasource, &datasource->key_figures), "images",
                             datasource->images == IMAGES_AFTER ? "after" : "both");
    json_object_update_new(keys, json_loads(datasource->settings, 0, NULL));
    return keys;
}

static json_t *definition_json(const char *settings, const GPtrArray *datasources)
{
    json_t *all = json_object();
    for (guint i = 0; i < datasources->len; i++) {
        const Datasource *datasource = datasources->pdata[i];
        json_object_set_new(all, datasource->name, datasource_json(datasource));
    }
    const Datasource *first = datasources->pdata[0];
    json_t *keys = json_pack("{ss so}", "input", input_names[first->input], "datasources", all);
    json_object_update_new(keys, json_loads(settings, 0, NULL));
    return keys;
}

bool variant_redefine(Config *variant, const char *settings, const GPtrArray *datasources, Error **error)
{
    const Application *stale = next_of_file(variant);
    const YamlNode *written = document_find(document_find(variant->document, "applications"), stale->name);
    g_autoptr(json_t) replaced = keys_defining(application_keys, written);
    g_autoptr(json_t) definition = definition_json(settings, datasources);
    g_autoptr(YamlNode) defined = document_of_json(NULL, definition, written->line);

    /* The mapping that is read borrows its members from both. */
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_ptr_array_extend(members, defined->children, NULL, NULL);
    for (guint i = 0; i < written->children->len; i++) {
        YamlNode *member = written->children->pdata[i];
        if (json_object_get(replaced, member->key) == NULL && document_find(defined, member->key) == NULL)
            g_ptr_array_add(members, member);
    }
    YamlNode merged = {.kind = NODE_MAPPING, .line = written->line, .key = written->key, .children = members};
    Loader loader = {.config = variant, .folder = variant->folder, .schemas_inline = true};
    bool read = loader_read_application(&loader, &merged, error);
    g_free(loader.time_zone);
    if (loader.application != NULL) {
        loader.application->stale = stale;
        /* A shutdown interrupts the file's registry. */
        loader.application->registry = stale->registry;
    }
    return read;
}
