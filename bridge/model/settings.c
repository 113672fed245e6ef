#include "model/settings.h"

#include <stdlib.h>

#include "model/compatibility.h"

char *settings_text(json_t *settings)
{
    char *dumped = json_dumps(settings, JSON_COMPACT | JSON_SORT_KEYS);
    char *text = g_strdup(dumped);
    free(dumped);
    json_decref(settings);
    return text;
}

bool settings_agree(const char *was, const char *is)
{
    return was == NULL || is == NULL || g_str_equal(was, is);
}

typedef struct {
    json_t *was;
    json_t *is;
    const char *datasource;
    GPtrArray *differences;
} Change;

static void change_clear(Change *change)
{
    json_decref(change->was);
    json_decref(change->is);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Change, change_clear)

static Change change_of(const char *was, const char *is, const char *datasource, GPtrArray *differences)
{
    return (Change){.was = json_loads(was, 0, NULL),
                    .is = json_loads(is, 0, NULL),
                    .datasource = datasource,
                    .differences = differences};
}

/* At the top of a document, a name and the JSON Pointer to it are the same. */
static const char *path_of(const json_t *settings, const char *key)
{
    const char *path = json_string_value(json_object_get(settings, key));
    return path != NULL && path[0] == '/' ? path + 1 : path;
}

static bool path_changes(const Change *change, const char *key)
{
    return g_strcmp0(path_of(change->was, key), path_of(change->is, key)) != 0;
}

static bool value_changes(const Change *change, const char *key)
{
    const json_t *was = json_object_get(change->was, key), *is = json_object_get(change->is, key);
    return (was != NULL || is != NULL) && !json_equal(was, is);
}

bool settings_revert(const char *earlier, const char *newest, const char *is)
{
    static const char *const keys[] = {"fields", "negate_when", "time_units"};
    if (settings_agree(earlier, newest) || settings_agree(newest, is))
        return false;
    g_auto(Change) from_earlier = change_of(earlier, is, NULL, NULL);
    g_auto(Change) from_newest = change_of(newest, is, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (value_changes(&from_newest, keys[i]) && !value_changes(&from_earlier, keys[i]))
            return true;
    }
    return false;
}

static void note_compatible(const Change *change, const char *key)
{
    differences_add(change->differences, change->datasource, NULL, true,
                    "`%s` changes, for the postings from then on", key);
}

void settings_judge_datasource(const Datasource *was, const Datasource *is, GPtrArray *differences)
{
    /* `setup finish` refuses a `document` that the images contradict. The others say how later postings are
     * read. They leave what identifies a row, and the rows so far, alone. */
    static const char *const readings[] = {"round",  "balance_by",  "topic",      "table",
                                           "fields", "negate_when", "time_units", "document"};
    if (settings_agree(was->settings, is->settings) || was->input != is->input)
        return;
    g_auto(Change) change = change_of(was->settings, is->settings, is->name, differences);
    if (path_changes(&change, "rows"))
        differences_add(differences, is->name, NULL, false, "`rows` changes");
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        if (value_changes(&change, readings[i]))
            note_compatible(&change, readings[i]);
    }
}

void settings_judge_application(const char *was, const char *is, const char *datasource,
                                GPtrArray *differences)
{
    if (settings_agree(was, is))
        return;
    g_auto(Change) change = change_of(was, is, datasource, differences);
    if (path_changes(&change, "document"))
        differences_add(differences, datasource, NULL, false, "the application's `document` changes");
    bool has_both_versions = path_of(change.was, "version") != NULL && path_of(change.is, "version") != NULL;
    if (path_changes(&change, "version") && has_both_versions)
        differences_add(
            differences, datasource, NULL, false,
            "the application's `version` changes, and the documents' last versions are of the old one");
    else if (path_changes(&change, "version"))
        note_compatible(&change, "version");
    if (value_changes(&change, "decimals"))
        note_compatible(&change, "decimals");
}
