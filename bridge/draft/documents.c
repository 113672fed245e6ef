/* Whole documents: one sketch for the header, and one for each array of objects. */
#include "draft/advice.h"
#include "draft/draft.h"
#include "draft/identity.h"
#include "draft/names.h"
#include "draft/yaml.h"

static const char *array_fault(const Column *array)
{
    bool filled = false;
    for (guint i = 0; i < array->values->len; i++) {
        const Token *list = array->values->pdata[i];
        for (const Token *element = list + 1; element < token_next(list); element = token_next(element)) {
            if (element->kind != TOKEN_OBJECT)
                return "only an array of objects gives rows";
            filled = true;
        }
    }
    return filled ? NULL : "the array was always empty";
}

static void add_rows(Sketch *sketch, const Sketch *header, const Column *array)
{
    sketch->rows_path = g_strdup(array->path);
    sketch->steps = g_strdupv(array->steps);
    for (guint i = 0; i < header->rows->len; i++) {
        const Token *list = column_value(array, sketch_row(header, i)->object);
        if (token_is_absent(list))
            continue;
        for (const Token *row = list + 1; row < token_next(list); row = token_next(row))
            sketch_add_row(sketch, row, sketch_row(header, i)->sample, i);
    }
}

/* Moves the header's arrays to sketches of their own. */
static void split_arrays(Draft *draft, Sketch *header, const char *noun, GHashTable *names)
{
    for (guint i = 0; i < header->columns->len; i++) {
        Column *array = header->columns->pdata[i];
        if (array->kinds != 1U << TOKEN_ARRAY || array->fault != NULL ||
            (array->fault = array_fault(array)) != NULL)
            continue;
        g_autofree char *prefix = g_strconcat(noun, "_", NULL);
        g_autofree char *wish =
            g_strconcat(g_str_has_prefix(array->name, prefix) ? "" : prefix, array->name, NULL);
        g_autofree char *name = name_unique(wish, names);
        Sketch *sketch = draft_sketch(draft, name);
        if (sketch == NULL) {
            array->fault = "there are too many datasources";
            continue;
        }
        add_rows(sketch, header, array);
        g_ptr_array_remove_index(header->columns, i--);
    }
}

static void restart_path(Column *column, const char *start)
{
    g_autofree char *earlier = column->path;
    column->path = column_path(column, start);
}

static void root_nested_paths(Sketch *header)
{
    for (guint i = 0; i < header->columns->len; i++) {
        Column *column = header->columns->pdata[i];
        if (column->steps[1] != NULL)
            restart_path(column, "/");
    }
}

static Column *choose_document(const Draft *draft, const Sketch *header, const char *noun, Error **error)
{
    const char *wanted = draft->options->document;
    Column *chosen = wanted ? NULL : identity_of_document(header, noun);
    for (guint i = 0; wanted != NULL && chosen == NULL && i < header->columns->len; i++) {
        Column *column = header->columns->pdata[i];
        g_autofree char *path = column_path(column, "");
        if (g_str_equal(path, wanted + (wanted[0] == '/')))
            chosen = column;
    }
    /* A wrong one would merge documents, and so falsify the totals. */
    if (chosen != NULL && (wanted != NULL || identity_is_likely(header, chosen, noun)))
        return chosen;
    if (wanted != NULL)
        error_raise(error, ERROR_USAGE, "document_not_found",
                    "the samples have no value at '{path}' that can identify a document",
                    fact_text("path", wanted));
    else
        error_raise(error, ERROR_FAILED, "document_not_found",
                    "no field of the samples is clearly a document's number");
    error_hint(error,
               "give its name or JSON Pointer with --document; each sample must have it, as text throughout "
               "or as an integer throughout");
    return NULL;
}

static void put_document(Draft *draft, const Sketch *header, const Column *document)
{
    bool keyed = false;
    for (guint i = 0; i < header->rows->len; i++)
        keyed |= sketch_row(header, i)->sample->key != NULL;
    const char *reason = identity_is_message_key(header, document) ? "It equals the Kafka key in the samples."
                         : keyed
                             ? "The Kafka keys differ from it: a document must keep one key, and a tombstone "
                               "deletes only the document that its key names."
                             : "Producers should send it as the Kafka key.";
    yaml_comment(draft->settings, APPLICATION_DEPTH,
                 "What identifies a document%s: a message replaces the last one with the same value. %s",
                 draft->options->document ? "" : " (a guess)", reason);
    yaml_put(draft->settings, APPLICATION_DEPTH, "document", document->path);
}

/* A row that lacks such a member would otherwise get the document's, and so count that figure again. */
static bool is_in_document_too(const Sketch *header, const Column *column)
{
    for (guint i = 0; i < header->rows->len; i++) {
        if (token_member(sketch_row(header, i)->object, column->steps[0]) != NULL)
            return true;
    }
    return false;
}

static bool repeats_document(const Sketch *sketch, const Column *column, const Column *document)
{
    for (guint i = 0; i < sketch->rows->len; i++) {
        const SampledRow *row = sketch_row(sketch, i);
        if (!g_str_equal(sampled_text(column_value(column, row->object)),
                         sampled_text(column_value(document, row->sample->object))))
            return false;
    }
    return true;
}

static void carry_document(Sketch *sketch, const Column *document, const char *noun)
{
    bool vague = name_has_only(document->name, "id no nr number key");
    g_autofree char *name = vague ? g_strconcat(noun, "_", document->name, NULL) : g_strdup(document->name);
    Column *twin = sketch_column(sketch, name);
    if (twin != NULL && repeats_document(sketch, twin, document))
        g_ptr_array_remove(sketch->columns, twin);
    /* From the root, so that a row's own member of that name never stands in for it. */
    g_autofree char *path = column_path(document, "/");
    Column *carried = sketch_insert_column(sketch, 0, name, path);
    carried->type = document->type;
    carried->local = document->local;
    carried->decimal = document->decimal;
    g_ptr_array_add(sketch->key, carried);
}

static void choose_row_key(Sketch *sketch)
{
    Column *line = identity_of_line(sketch);
    if (line != NULL) {
        identity_add_to_key(sketch, line);
        if (identity_key_is_unique(sketch)) {
            sketch->key_reason =
                g_strdup_printf("A guess: %s differs within each sampled document.", line->name);
            return;
        }
        g_ptr_array_remove(sketch->key, line);
    }
    Column *position = sketch_insert_column(sketch, 1, "position", "_index");
    position->type = TYPE_LONG;
    g_ptr_array_add(sketch->key, position);
    sketch->key_reason =
        g_strdup("No field seems to number the rows, so their position does. Sums stay right, but "
                 "removing a row changes all later ones: if a field is unique within a document, use that.");
    sketch_settle_columns(sketch);
}

static void complete_rows(Sketch *sketch, const Sketch *header, const char *noun)
{
    sketch_find_columns(sketch, true);
    carry_document(sketch, header->key->pdata[0], noun);
    for (guint i = 1; i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        if (is_in_document_too(header, column))
            restart_path(column, "./");
    }
    sketch_settle_columns(sketch);
    choose_row_key(sketch);
    advise_figures(sketch, header);
}

bool draft_documents(Draft *draft, Error **error)
{
    g_autofree char *subject = name_for_avro(draft->application);
    g_autofree char *noun = name_singular(subject);
    g_autofree char *wish = g_strconcat(noun, "_header", NULL);
    g_autoptr(GHashTable) names = name_set_new();
    g_hash_table_add(names, g_ascii_strdown(draft->application, -1));
    g_autofree char *name = name_unique(wish, names);
    Sketch *header = draft_sketch(draft, name);
    for (guint i = 0; i < draft->samples->list->len; i++) {
        const Sample *sample = sample_at(draft->samples, i);
        if (sample->object != NULL)
            sketch_add_row(header, sample->object, sample, i);
    }
    sketch_find_columns(header, true);
    root_nested_paths(header);
    split_arrays(draft, header, noun, names);
    sketch_settle_columns(header);
    Column *document = choose_document(draft, header, noun, error);
    if (document == NULL)
        return false;
    identity_add_to_key(header, document);
    put_document(draft, header, document);
    advise_version(header, draft->settings);
    advise_figures(header, NULL);
    for (guint i = 1; i < draft->sketches->len; i++)
        complete_rows(draft->sketches->pdata[i], header, noun);
    return true;
}
