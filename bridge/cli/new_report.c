#include "cli/new_report.h"

#include <stdio.h>

#include "draft/yaml.h"
#include "request/summary.h"

static char *quote_path(const char *text)
{
    return g_regex_match_simple("^[A-Za-z0-9_./-]+\\z", text, 0, 0) ? g_strdup(text) : g_shell_quote(text);
}

/* The rows of an array say more than the header. */
static const Sketch *sketch_to_show(const Draft *draft)
{
    return draft->sketches->pdata[draft->input == INPUT_DOCUMENTS && draft->sketches->len > 1];
}

static json_t *next_commands(const Draft *draft, const char *file, const char *configuration)
{
    g_autofree char *path = quote_path(configuration);
    bool found = g_str_equal(configuration, DRAFT_FILE) && g_getenv("DELTAQ_CONFIG") == NULL;
    g_autofree char *deltaq = found ? g_strdup("deltaq") : g_strconcat("deltaq -c ", path, NULL);
    json_t *next = json_array();
    json_array_append_new(next, json_sprintf("%s serve &", deltaq));
    /* A topic that the user named may be in use, and is no place for samples. */
    if (draft->samples->postable && draft->options->topic == NULL && draft->input != INPUT_DEBEZIUM) {
        g_autofree char *word = quote_path(file);
        json_array_append_new(next, json_sprintf("%s post %s %s", deltaq, draft->application, word));
    }
    json_array_append_new(next, json_sprintf("%s run %s", deltaq, draft->application));
    json_array_append_new(next, json_sprintf("%s show %s --tid 0:0", deltaq, sketch_to_show(draft)->name));
    return next;
}

static json_t *describe_sketch(const Sketch *sketch)
{
    json_t *key = json_array(), *figures = json_array(), *doubts = json_array();
    for (guint i = 0; i < sketch->key->len; i++)
        json_array_append_new(key, json_string(((const Column *)sketch->key->pdata[i])->name));
    for (guint i = 0; i < sketch->columns->len; i++) {
        const Column *column = sketch->columns->pdata[i];
        if (sketch_is_figure(sketch, column))
            json_array_append_new(figures, json_string(column->name));
        if (column->doubt != NULL)
            json_array_append_new(doubts, json_sprintf("%s %s", column->name, column->doubt));
    }
    return json_pack("{sisosososo}", "fields", sketch->columns->len, "key", key, "key_figures", figures,
                     "doubts", doubts, "left_out", summary_of_texts(sketch->omissions));
}

static json_t *summarize(const Draft *draft, const DraftTrial *trial, const char *file,
                         const GPtrArray *paths)
{
    json_t *datasources = json_object(), *variables = json_array();
    for (guint i = 0; i < draft->sketches->len; i++) {
        const Sketch *sketch = draft->sketches->pdata[i];
        json_object_set_new(datasources, sketch->name, describe_sketch(sketch));
    }
    for (size_t i = 0; i < draft->options->kafka_count; i++) {
        if (draft->options->kafka[i].variable != NULL)
            json_array_append_new(variables, json_string(draft->options->kafka[i].variable));
    }
    if (draft->options->registry.variable != NULL)
        json_array_append_new(variables, json_string(draft->options->registry.variable));
    return json_pack("{sssssisisososososo}", "application", draft->application, "input",
                     input_names[draft->input], "samples", draft->samples->list->len, "fitting",
                     trial->fitting, "misfits", summary_of_texts(trial->misfits), "datasources", datasources,
                     "files", summary_of_texts(paths), "variables", variables, "next",
                     next_commands(draft, file, paths->pdata[paths->len - 1]));
}

static void print_each(const json_t *owner, const char *member, const char *before, const char *after)
{
    const json_t *list = json_object_get(owner, member);
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autofree char *text = yaml_printable(json_string_value(json_array_get(list, i)));
        printf("%s%s%s", before, text, after);
    }
}

static void print_sketch(const char *name, const json_t *sketch)
{
    printf("  %s: fields: %d; key:", name, (int)json_integer_value(json_object_get(sketch, "fields")));
    print_each(sketch, "key", " ", "");
    printf("; key figures:%s", json_array_size(json_object_get(sketch, "key_figures")) > 0 ? "" : " none");
    print_each(sketch, "key_figures", " ", "");
    putchar('\n');
    print_each(sketch, "doubts", "    ", "\n");
    print_each(sketch, "left_out", "    left out ", "\n");
}

void new_report(Invocation *call, const Draft *draft, const DraftTrial *trial, const char *file,
                const GPtrArray *paths)
{
    g_autoptr(json_t) summary = summarize(draft, trial, file, paths);
    if (invocation_json(call)) {
        invocation_print_json(call, g_steal_pointer(&summary));
        return;
    }
    printf("Drafted the application %s, with `input: %s`.\n", draft->application, input_names[draft->input]);
    for (guint i = 0; i < draft->sketches->len; i++) {
        const char *name = ((const Sketch *)draft->sketches->pdata[i])->name;
        print_sketch(name, json_object_get(json_object_get(summary, "datasources"), name));
    }
    printf("Samples that fit: %u of %u.\n", trial->fitting, draft->samples->list->len);
    print_each(summary, "misfits", "  ", "\n");
    print_each(summary, "files", "Wrote ", ".\n");
    print_each(summary, "variables", "Export ",
               ": the configuration names it, and does not hold the secret.\n");
    if (draft->options->topic == NULL)
        printf("The configuration's `topic` is a guess, and deltaq does not create it.\n");
    printf("\nReview the guesses, which have comments. Then:\n");
    print_each(summary, "next", "  ", "\n");
}
