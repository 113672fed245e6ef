#include "draft/draft.h"

#include "base/limits.h"
#include "draft/names.h"

static guint count(const Samples *samples, bool (*test)(const Token *object))
{
    guint found = 0;
    for (guint i = 0; i < samples->list->len; i++)
        found += test(sample_at(samples, i)->object);
    return found;
}

static bool is_object(const Token *object)
{
    return object != NULL;
}

static bool refuse_unreadable(const Samples *samples, Error **error)
{
    const Sample *first = sample_at(samples, 0);
    bool json = samples->application->encoding == ENCODING_JSON;
    if (!json || samples_refuse_avro(first->message.value, error)) {
        error_raise(error, ERROR_FAILED, "sample_unreadable", "{reason}",
                    fact_text("reason", samples->first_fault->message));
        error_hint(error, "no sample can be read; check that this is the topic of your documents, and give "
                          "--registry if it is in Avro, but not if it is in JSON");
    }
    return error_prefix(error, "%s", first->place);
}

static bool infer(Draft *draft, Error **error)
{
    guint objects = count(draft->samples, is_object);
    if (objects == 0)
        return refuse_unreadable(draft->samples, error);
    draft->input = 2 * count(draft->samples, is_debezium_event) > objects       ? INPUT_DEBEZIUM
                   : 2 * count(draft->samples, is_posting_of_changes) > objects ? INPUT_CHANGES
                                                                                : INPUT_DOCUMENTS;
    if (draft->input != INPUT_DEBEZIUM && draft->samples->sources > 1) {
        error_raise(error, ERROR_USAGE, "too_many_topics",
                    "only Debezium's events may come from several topics");
        return error_hint(error,
                          "draft each topic by itself, and gather the applications in one configuration");
    }
    if (draft->input == INPUT_DOCUMENTS)
        return draft_documents(draft, error);
    if (draft->options->document != NULL) {
        error_raise(error, ERROR_USAGE, "option_unused",
                    "--document is for whole documents, but the samples are change events");
        return error_hint(error, "leave it out, and review each datasource's `key`");
    }
    return draft->input == INPUT_DEBEZIUM ? draft_debezium(draft, error) : draft_changes(draft, error);
}

Draft *draft_new(const Samples *samples, const DraftOptions *options, Error **error)
{
    g_autoptr(Draft) draft = g_new(Draft, 1);
    *draft = (Draft){.options = options,
                     .samples = samples,
                     .application = options->application ? g_strdup(options->application)
                                                         : name_of_subject(options->origin),
                     .settings = g_string_new(NULL),
                     .sketches = g_ptr_array_new_with_free_func((GDestroyNotify)sketch_free)};
    draft->topics = g_ptr_array_new();
    g_ptr_array_set_size(draft->topics, (int)samples->list->len);
    draft->topic = g_strdup(options->topic ? options->topic : draft->application);
    return infer(draft, error) ? g_steal_pointer(&draft) : NULL;
}

void draft_free(Draft *draft)
{
    g_free(draft->application);
    g_free(draft->topic);
    g_string_free(draft->settings, TRUE);
    g_ptr_array_unref(draft->sketches);
    g_ptr_array_unref(draft->topics);
    g_free(draft);
}

Sketch *draft_sketch(Draft *draft, const char *name)
{
    for (guint i = 0; i < draft->sketches->len; i++) {
        if (g_str_equal(((Sketch *)draft->sketches->pdata[i])->name, name))
            return draft->sketches->pdata[i];
    }
    if (draft->sketches->len == DRAFT_DATASOURCES_MAX)
        return NULL;
    g_ptr_array_add(draft->sketches, sketch_new(name));
    return draft->sketches->pdata[draft->sketches->len - 1];
}
