#include "journal/versions.h"

extern const char structures_avsc[];

typedef struct {
    char *name;
    char *schema;
    GPtrArray *key; /* of int32_t, as the next */
    GPtrArray *key_figures;
    int32_t images;
    int32_t input;
    Datasource *datasource; /* compiled from the rest */
} Definition;

static void index_wire(Wire *wire, void *index)
{
    wire_int(wire, index, INT32_MAX);
}

static const WireItem index_item = {sizeof(int32_t), index_wire, g_free};

static size_t index_at(const GPtrArray *indices, guint i)
{
    return (size_t)((const int32_t *)indices->pdata[i])[0];
}

static void index_add(GPtrArray *indices, size_t index)
{
    g_ptr_array_add(indices, g_memdup2(&(int32_t){(int32_t)index}, sizeof(int32_t)));
}

static void definition_wire(Wire *wire, void *record)
{
    Definition *definition = record;
    wire_text(wire, &definition->name);
    wire_text(wire, &definition->schema);
    wire_list(wire, &definition->key, &index_item);
    wire_list(wire, &definition->key_figures, &index_item);
    wire_int(wire, &definition->images, IMAGES_AFTER);
    wire_int(wire, &definition->input, INPUT_DEBEZIUM);
}

static void definition_free(void *record)
{
    Definition *definition = record;
    g_free(definition->name);
    g_free(definition->schema);
    g_ptr_array_unref(definition->key);
    g_ptr_array_unref(definition->key_figures);
    datasource_free(definition->datasource);
    g_free(definition);
}

static void version_wire(Wire *wire, void *record)
{
    Version *version = record;
    wire_long(wire, &version->at_us);
    wire_list(wire, &version->slots, &index_item);
    wire_list(wire, &version->barriers, &pointer_item);
}

static void version_free(void *record)
{
    Version *version = record;
    g_ptr_array_unref(version->slots);
    g_ptr_array_unref(version->barriers);
    g_clear_pointer(&version->datasources, g_ptr_array_unref);
    g_free(version);
}

static const WireItem definition_item = {sizeof(Definition), definition_wire, definition_free};
static const WireItem version_item = {sizeof(Version), version_wire, version_free};

static void versions_wire(Wire *wire, void *record)
{
    Versions *versions = record;
    wire_list(wire, &versions->definitions, &definition_item);
    wire_list(wire, &versions->list, &version_item);
}

RecordType versions_type = {
    .name = "structures", .schemas = {[RECORD_FORMAT_1] = structures_avsc}, .wire = versions_wire};

static bool compile_fields(const GPtrArray *indices, const Structure *structure, FieldList *fields)
{
    for (guint i = 0; i < indices->len; i++) {
        if (index_at(indices, i) >= structure_field_count(structure))
            return false;
        field_list_add(fields, index_at(indices, i));
    }
    return true;
}

static bool compile_definition(Definition *definition)
{
    Datasource *datasource = datasource_new(definition->name, slice_of_text(definition->schema), NULL);
    if (datasource == NULL)
        return false;
    definition->datasource = datasource;
    datasource->images = (Images)definition->images;
    datasource->input = (InputKind)definition->input;
    return compile_fields(definition->key, datasource->structure, &datasource->key) &&
           compile_fields(definition->key_figures, datasource->structure, &datasource->key_figures);
}

static bool compile_version(Version *version, const GPtrArray *definitions)
{
    version->datasources = g_ptr_array_new();
    for (guint i = 0; i < version->slots->len; i++) {
        if (index_at(version->slots, i) >= definitions->len)
            return false;
        Definition *definition = definitions->pdata[index_at(version->slots, i)];
        if (definition->datasource == NULL && !compile_definition(definition))
            return false;
        g_ptr_array_add(version->datasources, definition->datasource);
    }
    return true;
}

Versions *versions_decode(Slice bytes, Error **error)
{
    g_autoptr(Versions) versions = g_new(Versions, 1);
    *versions = (Versions){wire_list_new(&definition_item), wire_list_new(&version_item)};
    if (bytes.data != NULL && !record_decode(&versions_type, bytes, versions, error))
        return NULL;
    for (guint i = 0; i < versions->list->len; i++) {
        if (!compile_version(versions->list->pdata[i], versions->definitions)) {
            error_set(error, ERROR_INCONSISTENT, "version %u of the structures in the catalog is damaged",
                      i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&versions);
}

void versions_free(Versions *versions)
{
    if (versions == NULL)
        return;
    g_ptr_array_unref(versions->list);
    g_ptr_array_unref(versions->definitions);
    g_free(versions);
}

static bool same_fields(const GPtrArray *indices, const FieldList *fields)
{
    bool same = indices->len == fields->count;
    for (guint i = 0; same && i < indices->len; i++)
        same = index_at(indices, i) == fields->at[i];
    return same;
}

static gboolean defines(const void *record, const void *candidate)
{
    const Definition *definition = record;
    const Datasource *datasource = candidate;
    return g_str_equal(definition->name, datasource->name) &&
           g_str_equal(definition->schema, structure_text(datasource->structure)) &&
           same_fields(definition->key, &datasource->key) &&
           same_fields(definition->key_figures, &datasource->key_figures) &&
           definition->images == (int32_t)datasource->images &&
           definition->input == (int32_t)datasource->input;
}

bool versions_end_with(const Versions *versions, const Application *application)
{
    if (versions->list->len == 0)
        return false;
    const GPtrArray *slots = ((const Version *)versions->list->pdata[versions->list->len - 1])->slots;
    bool same = slots->len == application->datasources->len;
    for (guint i = 0; same && i < slots->len; i++)
        same = defines(versions->definitions->pdata[index_at(slots, i)], application->datasources->pdata[i]);
    return same;
}

static Datasource *named(const GPtrArray *datasources, const char *name)
{
    for (guint i = 0; i < datasources->len; i++)
        if (g_str_equal(((const Datasource *)datasources->pdata[i])->name, name))
            return datasources->pdata[i];
    return NULL;
}

/* Its distinct forms in the first `count` versions, from its last barrier on, oldest first. */
static GPtrArray *lineage(const Versions *versions, guint count, const char *name)
{
    GPtrArray *forms = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        const Version *version = versions->list->pdata[i];
        Datasource *form = named(version->datasources, name);
        if (pointers_find(version->barriers, name) != NULL)
            g_ptr_array_set_size(forms, 0);
        if (form != NULL) {
            g_ptr_array_remove(forms, form);
            g_ptr_array_add(forms, form);
        }
    }
    return forms;
}

GPtrArray *versions_compare(const Versions *versions, guint count, const GPtrArray *datasources,
                            Encoding encoding)
{
    GPtrArray *differences = differences_new();
    if (count == 0)
        return differences;
    const GPtrArray *newest = ((const Version *)versions->list->pdata[count - 1])->datasources;
    for (guint i = 0; i < datasources->len; i++) {
        const Datasource *datasource = datasources->pdata[i];
        g_autoptr(GPtrArray) earlier = lineage(versions, count, datasource->name);
        if (named(newest, datasource->name) == NULL)
            differences_add(differences, datasource->name, NULL, true,
                            "is added; it has no rows of the postings that were staged without it");
        if (earlier->len > 0)
            compatibility_judge(datasource, earlier, encoding, differences);
    }
    for (guint i = 0; i < newest->len; i++) {
        const char *name = ((const Datasource *)newest->pdata[i])->name;
        if (named(datasources, name) == NULL)
            differences_add(differences, name, NULL, true,
                            "is removed; its staged rows are still published, but it gets no more, "
                            "and cannot be requested");
    }
    return differences;
}

static GPtrArray *indices_of(const FieldList *fields)
{
    GPtrArray *indices = wire_list_new(&index_item);
    for (size_t i = 0; i < fields->count; i++)
        index_add(indices, fields->at[i]);
    return indices;
}

static size_t define(GPtrArray *definitions, const Datasource *datasource)
{
    guint index;
    if (g_ptr_array_find_with_equal_func(definitions, datasource, defines, &index))
        return index;
    Definition definition = {.name = g_strdup(datasource->name),
                             .schema = g_strdup(structure_text(datasource->structure)),
                             .key = indices_of(&datasource->key),
                             .key_figures = indices_of(&datasource->key_figures),
                             .images = (int32_t)datasource->images,
                             .input = (int32_t)datasource->input};
    g_ptr_array_add(definitions, g_memdup2(&definition, sizeof definition));
    return definitions->len - 1;
}

void versions_add(Versions *versions, const Application *application, const GPtrArray *barriers,
                  int64_t now_us)
{
    Version version = {now_us, wire_list_new(&index_item), wire_list_new(&pointer_item), NULL};
    for (guint i = 0; i < application->datasources->len; i++)
        index_add(version.slots, define(versions->definitions, application->datasources->pdata[i]));
    for (guint i = 0; barriers != NULL && i < barriers->len; i++)
        g_ptr_array_add(version.barriers, pointer_copy(barriers->pdata[i]));
    bool compiled = compile_version(&version, versions->definitions);
    g_assert(compiled);
    g_ptr_array_add(versions->list, g_memdup2(&version, sizeof version));
}

const Pointer *versions_barrier(const Versions *versions, const char *datasource)
{
    const Pointer *barrier = NULL;
    for (guint i = versions->list->len; barrier == NULL && i > 0; i--)
        barrier = pointers_find(((const Version *)versions->list->pdata[i - 1])->barriers, datasource);
    return barrier;
}

int64_t versions_epoch(const Versions *versions, const char *datasource)
{
    int64_t barriers = 0;
    for (guint i = 0; i < versions->list->len; i++)
        barriers += pointers_find(((const Version *)versions->list->pdata[i])->barriers, datasource) != NULL;
    return barriers;
}

GPtrArray *versions_in_use(const Versions *versions)
{
    GPtrArray *earlier = g_ptr_array_new();
    Version *const *list = (Version *const *)versions->list->pdata;
    for (guint count = versions->list->len; count > 1 && list[count - 1]->barriers->len == 0; count--)
        g_ptr_array_add(earlier, list[count - 2]->datasources);
    return earlier;
}
