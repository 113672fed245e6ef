/* deltaq's own postings. They name their datasources and fields, so nothing can be renamed. */
#include "base/limits.h"
#include "draft/draft.h"
#include "draft/identity.h"
#include "draft/names.h"
#include "draft/yaml.h"

static const char *const sides[] = {"before", "after"};

bool is_posting_of_changes(const Token *object)
{
    const Token *changes = token_member(object, "changes");
    if (changes == NULL || changes->kind != TOKEN_OBJECT)
        return false;
    for (const Token *name = changes + 1; name < token_next(changes); name = token_next(name + 1)) {
        const Token *first = name[1].kind == TOKEN_ARRAY && name[1].size > 0 ? name + 2 : NULL;
        if (token_member(first, sides[0]) != NULL || token_member(first, sides[1]) != NULL)
            return true;
    }
    return false;
}

static bool is_valid_name(const char *name)
{
    g_autofree char *valid = name_for_avro(name);
    return g_str_equal(valid, name);
}

static void add_images(Sketch *sketch, const Token *list, const Sample *sample, guint posting)
{
    for (const Token *change = list + 1; change < token_next(list); change = token_next(change)) {
        for (guint side = 0; side < G_N_ELEMENTS(sides); side++) {
            const Token *image = token_member(change, sides[side]);
            if (image != NULL && image->kind == TOKEN_OBJECT)
                sketch_add_row(sketch, image, sample, 2 * posting + side);
        }
    }
}

static bool add_posting(Draft *draft, guint index, Error **error)
{
    const Sample *sample = sample_at(draft->samples, index);
    const Token *changes = token_member(sample->object, "changes");
    for (const Token *name = changes + 1; name < token_next(changes); name = token_next(name + 1)) {
        if (name[1].kind != TOKEN_ARRAY || name[1].size == 0)
            continue;
        Sketch *sketch = is_valid_name(sampled_text(name)) ? draft_sketch(draft, sampled_text(name)) : NULL;
        if (sketch == NULL) {
            g_autofree char *shown = yaml_printable(sampled_text(name));
            error_raise(error, ERROR_FAILED, "cannot_draft",
                        "{place}: no datasource can be drafted for '{name}'",
                        fact_text("place", sample->place), fact_text("name", shown));
            return error_hint(error,
                              "at most %d are, each named by up to %d ASCII letters, digits and underscores",
                              DRAFT_DATASOURCES_MAX, DRAFT_NAME_CHARS_MAX);
        }
        add_images(sketch, name + 1, sample, index);
    }
    return true;
}

static bool holds_document(const Sketch *sketch, const Column *column)
{
    for (guint i = 0; i < sketch->rows->len; i++) {
        const SampledRow *row = sketch_row(sketch, i);
        const Token *document = token_member(row->sample->object, "document");
        const char *name = sampled_text(token_is_absent(document) ? row->sample->key : document);
        if (!g_str_equal(name, sampled_text(column_value(column, row->object))))
            return false;
    }
    return true;
}

static bool choose_key(Sketch *sketch, Error **error)
{
    Column *first = NULL;
    for (guint i = 0; first == NULL && i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        first = identity_can_be_key(sketch, column) && holds_document(sketch, column) ? column : NULL;
    }
    first = first ? first : identity_of_document(sketch, sketch->name);
    if (first == NULL) {
        error_raise(error, ERROR_FAILED, "key_not_found", "no field identifies the rows of {datasource}",
                    fact_text("datasource", sketch->name));
        return error_hint(error, "each image needs its document's number, as text or as an integer");
    }
    identity_add_to_key(sketch, first);
    Column *line = identity_of_line(sketch);
    if (line != NULL)
        identity_add_to_key(sketch, line);
    for (guint i = 0; i < sketch->columns->len && !identity_key_is_unique(sketch); i++) {
        Column *column = sketch->columns->pdata[i];
        if (identity_can_be_key(sketch, column) && !sketch_is_figure(sketch, column))
            identity_add_to_key(sketch, column);
    }
    sketch->key_reason = g_strdup("A guess: it must identify a row among those of all documents.");
    return true;
}

static bool complete_sketch(Sketch *sketch, Error **error)
{
    sketch->steps = g_strdupv((char *[]){"changes", sketch->name, "after", NULL});
    sketch_find_columns(sketch, false);
    g_autoptr(GHashTable) taken = name_set_new();
    for (guint i = 0; i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        if (!is_valid_name(column->name) || !g_hash_table_add(taken, g_ascii_strdown(column->name, -1)))
            column->fault = "its name does not suit a field, and `input: changes` renames none";
    }
    sketch_settle_columns(sketch);
    return choose_key(sketch, error);
}

bool draft_changes(Draft *draft, Error **error)
{
    for (guint i = 0; i < draft->samples->list->len; i++) {
        if (is_posting_of_changes(sample_at(draft->samples, i)->object) && !add_posting(draft, i, error))
            return false;
    }
    for (guint i = 0; i < draft->sketches->len; i++) {
        if (!complete_sketch(draft->sketches->pdata[i], error))
            return false;
    }
    return true;
}
