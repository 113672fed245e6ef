#include "draft/save.h"

#include <errno.h>
#include <stdio.h>

#include "base/limits.h"
#include "config/config.h"
#include "posting/posting.h"
#include "store/temp_folder.h"

/* `made` gets the path as soon as the file exists. */
static bool create(const char *folder, const char *name, const char *text, GPtrArray *made, Error **error)
{
    g_autofree char *path = g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
    FILE *file = fopen(path, "wxe");
    if (file == NULL && errno == EEXIST) {
        error_raise(error, ERROR_REFUSED, "file_exists", "{path} exists, so nothing was written",
                    fact_text("path", path));
        return error_hint(error, "name another folder with --dir, or remove the earlier files");
    }
    if (file != NULL) {
        g_ptr_array_add(made, g_strdup(path));
        bool written = fputs(text, file) >= 0;
        if (fclose(file) == 0 && written)
            return true;
    }
    error_raise(error, ERROR_FAILED, "file_unwritable", "cannot write {path}: {reason}",
                fact_text("path", path), fact_text("reason", g_strerror(errno)));
    return error_hint(error, "nothing was written; name another folder with --dir");
}

static bool create_all(const Draft *draft, const char *folder, GPtrArray *made, Error **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0) {
        error_raise(error, ERROR_FAILED, "file_unwritable", "cannot make the folder {path}: {reason}",
                    fact_text("path", folder), fact_text("reason", g_strerror(errno)));
        return error_hint(error, "name another one with --dir");
    }
    for (guint i = 0; i < draft->sketches->len; i++) {
        const Sketch *sketch = draft->sketches->pdata[i];
        g_autofree char *name = g_strconcat(sketch->name, ".avsc", NULL), *schema = sketch_schema(sketch);
        if (!create(folder, name, schema, made, error))
            return false;
    }
    g_autofree char *configuration = draft_configuration(draft);
    return create(folder, DRAFT_FILE, configuration, made, error);
}

GPtrArray *draft_save(const Draft *draft, const char *folder, Error **error)
{
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    if (create_all(draft, folder, made, error))
        return g_steal_pointer(&made);
    for (guint i = 0; i < made->len; i++)
        remove(made->pdata[i]);
    return NULL;
}

static Config *load(const Draft *draft, Error **error)
{
    g_autoptr(TempFolder) folder = temp_folder_new(g_get_tmp_dir(), error);
    g_autoptr(GPtrArray) paths = folder ? draft_save(draft, folder->path, error) : NULL;
    if (paths == NULL)
        return NULL;
    const char *path = paths->pdata[paths->len - 1];
    Config *config = config_load(path, kafka_check_property, error);
    if (config == NULL && error != NULL) {
        /* That file is gone by the time the user reads this. */
        g_autofree char *message = (*error)->message;
        const char *cause = g_str_has_prefix(message, path) ? strchr(message + strlen(path), ' ') : NULL;
        (*error)->message = g_strdup(cause ? cause + 1 : message);
        error_prefix(error, "the draft does not load, so nothing was written");
    }
    return config;
}

DraftTrial *draft_try(const Draft *draft, Error **error)
{
    g_autoptr(Config) config = load(draft, error);
    if (config == NULL)
        return NULL;
    const Application *application = config->applications->pdata[0];
    g_autoptr(PostingReader) reader = posting_reader_new(application, application->encoding);
    g_autoptr(DraftTrial) trial = g_new(DraftTrial, 1);
    *trial = (DraftTrial){.misfits = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < draft->samples->list->len; i++) {
        const Sample *sample = sample_at(draft->samples, i);
        const char *topic = draft->topics->pdata[i];
        Message message = sample->message;
        if (message.topic == NULL)
            message.topic = topic ? topic : draft->topic;
        g_autoptr(Error) reason = NULL;
        Posting posting;
        if (posting_read(reader, &message, &posting, &reason) &&
            (!sample->needs_key || posting_check_key(&message, &posting, &reason))) {
            trial->fitting++;
        } else if (reason->kind == ERROR_UNAVAILABLE) {
            error_pass(error, &reason);
            return NULL;
        } else if (trial->misfits->len < DRAFT_REMARKS_MAX) {
            g_autofree char *valid = g_utf8_make_valid(reason->message, -1);
            g_ptr_array_add(trial->misfits, g_strdup_printf("%s: %s", sample->place, valid));
        }
    }
    return g_steal_pointer(&trial);
}

void draft_trial_free(DraftTrial *trial)
{
    g_ptr_array_unref(trial->misfits);
    g_free(trial);
}
