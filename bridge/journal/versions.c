#include "journal/versions.h"

#include "model/settings.h"

extern const char structures_1_avsc[], structures_avsc[], version_avsc[];

static void version_wire(Wire *wire, void *record)
{
    Version *version = record;
    wire_long(wire, &version->at_us);
    wire_list(wire, &version->slots, &index_item);
    wire_list(wire, &version->barriers, &pointer_item);
    if (wire->format >= RECORD_FORMAT_2)
        wire_optional_text(wire, &version->settings);
}

static void version_free(void *record)
{
    Version *version = record;
    g_clear_pointer(&version->slots, g_ptr_array_unref);
    g_clear_pointer(&version->barriers, g_ptr_array_unref);
    g_clear_pointer(&version->datasources, g_ptr_array_unref);
    g_free(version->settings);
    g_free(version);
}

const WireItem version_item = {sizeof(Version), version_wire, version_free};
RecordType version_type = {
    .name = "version", .schemas = {[RECORD_FORMAT_2] = version_avsc}, .wire = version_wire};

static void versions_wire(Wire *wire, void *record)
{
    Versions *versions = record;
    VersionCounts *stored = &versions->stored;
    if (wire->format >= RECORD_FORMAT_2) {
        wire_int(wire, &stored->format, INT32_MAX);
        wire_int(wire, &stored->definitions, INT32_MAX);
        wire_int(wire, &stored->versions, INT32_MAX);
        return;
    }
    wire_list(wire, &versions->definitions, &definition_item);
    wire_list(wire, &versions->list, &version_item);
    *stored = (VersionCounts){.format = RECORD_FORMAT_1,
                              .definitions = (int32_t)versions->definitions->len,
                              .versions = (int32_t)versions->list->len};
}

RecordType versions_type = {
    .name = "structures",
    .schemas = {[RECORD_FORMAT_1] = structures_1_avsc, [RECORD_FORMAT_2] = structures_avsc},
    .wire = versions_wire};

Versions *versions_new(void)
{
    Versions *versions = g_new(Versions, 1);
    *versions =
        (Versions){.definitions = wire_list_new(&definition_item), .list = wire_list_new(&version_item)};
    return versions;
}

void versions_free(Versions *versions)
{
    if (versions == NULL)
        return;
    g_clear_pointer(&versions->list, g_ptr_array_unref);
    g_clear_pointer(&versions->definitions, g_ptr_array_unref);
    g_free(versions);
}

static bool compile_version(Version *version, const GPtrArray *definitions)
{
    g_clear_pointer(&version->datasources, g_ptr_array_unref);
    version->datasources = g_ptr_array_new();
    for (guint i = 0; i < version->slots->len; i++) {
        if (index_at(version->slots, i) >= definitions->len)
            return false;
        Definition *definition = definitions->pdata[index_at(version->slots, i)];
        if (definition->datasource == NULL && !definition_compile(definition))
            return false;
        g_ptr_array_add(version->datasources, definition->datasource);
    }
    return version->datasources->len > 0;
}

bool versions_compile(Versions *versions, Error **error)
{
    for (guint i = 0; i < versions->list->len; i++) {
        if (!compile_version(versions->list->pdata[i], versions->definitions))
            return error_raise(error, ERROR_INCONSISTENT, "version_damaged",
                               "version {version} of the structures in the catalog is damaged",
                               fact_number("version", i + 1));
    }
    return true;
}

const Version *versions_newest(const Versions *versions)
{
    return versions->list->len > 0 ? versions->list->pdata[versions->list->len - 1] : NULL;
}

static bool has_structures_of(const Versions *versions, const Version *version,
                              const Application *application)
{
    bool same = version->slots->len == application->datasources->len;
    for (guint i = 0; same && i < version->slots->len; i++)
        same = definition_has_structure_of(versions->definitions->pdata[index_at(version->slots, i)],
                                           datasource_at(application, i));
    return same;
}

static bool is_configured(const Versions *versions, const Version *version, const Application *application)
{
    bool same = settings_agree(version->settings, application->settings) &&
                has_structures_of(versions, version, application);
    for (guint i = 0; same && i < version->datasources->len; i++) {
        const Datasource *stored = version->datasources->pdata[i];
        same = settings_agree(stored->settings, datasource_at(application, i)->settings);
    }
    return same;
}

bool versions_end_with(const Versions *versions, const Application *application)
{
    return versions->list->len > 0 && is_configured(versions, versions_newest(versions), application);
}

static Datasource *named(const GPtrArray *datasources, const char *name)
{
    for (guint i = 0; i < datasources->len; i++)
        if (g_str_equal(((const Datasource *)datasources->pdata[i])->name, name))
            return datasources->pdata[i];
    return NULL;
}

bool versions_have_at(const Versions *versions, guint number, const Application *application)
{
    return is_configured(versions, versions->list->pdata[number - 1], application);
}

static bool reverts_to(const Version *earlier, const Version *newest, const Application *application)
{
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *is = datasource_at(application, i);
        const Datasource *was = named(earlier->datasources, is->name),
                         *runs = named(newest->datasources, is->name);
        if (was != NULL && runs != NULL && settings_revert(was->settings, runs->settings, is->settings))
            return true;
    }
    return false;
}

guint versions_find_stale(const Versions *versions, const Application *application)
{
    if (versions->list->len == 0 || versions_end_with(versions, application))
        return 0;
    /* A version with unknown settings would pass for any file that changes only the settings. */
    bool only_settings_change = has_structures_of(versions, versions_newest(versions), application);
    for (guint number = versions->list->len - 1; number > 0; number--) {
        const Version *version = versions->list->pdata[number - 1];
        if ((version->settings != NULL || !only_settings_change) &&
            is_configured(versions, version, application))
            return number;
    }
    for (guint number = versions->list->len - 1; number > 0; number--) {
        if (reverts_to(versions->list->pdata[number - 1], versions_newest(versions), application))
            return number;
    }
    return 0;
}

bool versions_newest_has(const Versions *versions, const char *datasource)
{
    return versions->list->len > 0 && named(versions_newest(versions)->datasources, datasource) != NULL;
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

/* Against each version back to the datasource's last barrier, or to its first version, since images stay as
 * they were written. */
static void judge_settings(const Versions *versions, guint count, const char *name, const char *settings,
                           GPtrArray *differences)
{
    for (guint number = count; number > 0 && differences_breach(differences, name) == NULL; number--) {
        const Version *version = versions->list->pdata[number - 1];
        if (named(version->datasources, name) == NULL)
            return;
        g_autoptr(GPtrArray) found = differences_new();
        settings_judge_application(version->settings, settings, name, found);
        if (number == count || differences_breach(found, NULL) != NULL)
            g_ptr_array_extend_and_steal(differences, g_steal_pointer(&found));
        if (pointers_find(version->barriers, name) != NULL)
            return;
    }
}

GPtrArray *versions_compare(const Versions *versions, guint count, const GPtrArray *datasources,
                            const char *settings, Encoding encoding)
{
    GPtrArray *differences = differences_new();
    if (count == 0)
        return differences;
    const GPtrArray *newest = ((const Version *)versions->list->pdata[count - 1])->datasources;
    for (guint i = 0; i < datasources->len; i++) {
        const Datasource *datasource = datasources->pdata[i];
        g_autoptr(GPtrArray) earlier = lineage(versions, count, datasource->name);
        if (earlier->len == 0) {
            differences_add(differences, datasource->name, NULL, true,
                            "is added; it has no rows of the postings that were staged without it, so it "
                            "needs a setup if they had any");
        } else if (named(newest, datasource->name) == NULL) {
            differences_add(differences, datasource->name, NULL, false,
                            "was removed and comes back, but it has no rows of the postings in between");
        } else {
            compatibility_judge(datasource, earlier, encoding, differences);
            judge_settings(versions, count, datasource->name, settings, differences);
        }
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

GPtrArray *versions_compare_with(const Versions *versions, const Application *application)
{
    return versions_compare(versions, versions->list->len, application->datasources, application->settings,
                            application->encoding);
}

static size_t define(GPtrArray *definitions, const Datasource *datasource)
{
    for (guint i = 0; i < definitions->len; i++) {
        const Definition *definition = definitions->pdata[i];
        if (definition_has_structure_of(definition, datasource) &&
            g_strcmp0(definition->settings, datasource->settings) == 0)
            return i;
    }
    g_ptr_array_add(definitions, definition_of(datasource));
    return definitions->len - 1;
}

void versions_complete(Versions *versions, const Application *application)
{
    Version *version = versions->list->pdata[versions->list->len - 1];
    g_free(version->settings);
    version->settings = g_strdup(application->settings);
    g_ptr_array_set_size(version->slots, 0);
    for (guint i = 0; i < application->datasources->len; i++)
        index_add(version->slots, define(versions->definitions, datasource_at(application, i)));
    bool compiled = compile_version(version, versions->definitions);
    g_assert(compiled);
}

void versions_add(Versions *versions, const Application *application, const GPtrArray *barriers,
                  int64_t now_us)
{
    Version *version = g_new(Version, 1);
    *version = (Version){
        .at_us = now_us, .slots = wire_list_new(&index_item), .barriers = wire_list_new(&pointer_item)};
    for (guint i = 0; barriers != NULL && i < barriers->len; i++) {
        Pointer *barrier = pointer_copy(barriers->pdata[i]);
        barrier->epoch = versions_epoch(versions, barrier->datasource) + 1;
        g_ptr_array_add(version->barriers, barrier);
    }
    g_ptr_array_add(versions->list, version);
    versions_complete(versions, application);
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
