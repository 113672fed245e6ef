#include "model/compatibility.h"

#include "codec/conversion.h"
#include "codec/sum.h"
#include "model/settings.h"

static void difference_free(void *item)
{
    Difference *difference = item;
    g_free(difference->datasource);
    g_free(difference->field);
    g_free(difference->text);
    g_free(difference);
}

GPtrArray *differences_new(void)
{
    return g_ptr_array_new_with_free_func(difference_free);
}

void differences_add(GPtrArray *differences, const char *datasource, const char *field, bool compatible,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Difference added = {g_strdup(datasource), g_strdup(field), g_strdup_vprintf(format, arguments),
                        compatible};
    va_end(arguments);
    g_ptr_array_add(differences, g_memdup2(&added, sizeof added));
}

const Difference *differences_breach(const GPtrArray *differences, const char *datasource)
{
    for (guint i = 0; i < differences->len; i++) {
        const Difference *difference = differences->pdata[i];
        if (!difference->compatible &&
            (datasource == NULL || g_str_equal(difference->datasource, datasource)))
            return difference;
    }
    return NULL;
}

char *difference_text(const Difference *difference)
{
    return g_strdup_printf("%s%s%s: %s", difference->datasource, difference->field ? "." : "",
                           difference->field ? difference->field : "", difference->text);
}

/* An earlier version beside the configured one. */
typedef struct {
    const Datasource *was;
    const Datasource *is;
    const int *sources;
    Encoding encoding;
    GPtrArray *found;
} Comparison;

static const Field *field_at(const Datasource *datasource, size_t field)
{
    return &structure_fields(datasource->structure)[field];
}

static void note(const Comparison *comparison, const Field *field, bool compatible, const char *text)
{
    differences_add(comparison->found, comparison->is->name, field ? (const char *)field->name.data : NULL,
                    compatible, "%s", text);
}

static bool default_is_zero(const Field *field)
{
    Sum sum = {0};
    sum_add(&sum, field, field->default_value);
    bool zero = sum_is_zero(&sum);
    sum_release(&sum);
    return zero;
}

/* For fields that pass conversion_check. */
static bool same_default(const Field *was, const Field *is)
{
    if (was->default_value.data == NULL || is->default_value.data == NULL)
        return was->default_value.data == is->default_value.data;
    g_auto(Buffer) converted = {0};
    conversion_put_value(was, is, was->default_value, &converted);
    return slice_equal(buffer_slice(&converted), is->default_value);
}

static void judge_added(const Comparison *comparison, size_t index)
{
    const Field *field = field_at(comparison->is, index);
    if (field->default_value.data == NULL)
        note(comparison, field, false, "is added without a default");
    else if (field_list_has(&comparison->is->key_figures, index) && !default_is_zero(field))
        note(comparison, field, false, "is added as a key figure whose default is neither zero nor null");
    else
        note(comparison, field, true, "is added with a default");
}

static bool same_symbols(const ValueType *was, const ValueType *is)
{
    for (int64_t i = 0; was->most == is->most && i <= is->most; i++)
        if (!slice_equal(was->symbols[i], is->symbols[i]))
            return false;
    return was->most == is->most;
}

static void note_exact_changes(const Comparison *comparison, const Field *was, const Field *is)
{
    const char *datasource = comparison->is->name;
    const char *name = (const char *)is->name.data;
    g_autofree char *was_type = conversion_type_text(was);
    g_autofree char *is_type = conversion_type_text(is);
    if (!slice_equal(was->name, is->name))
        differences_add(comparison->found, datasource, name, true, "is renamed from %.*s",
                        SLICE_ARGS(was->name));
    if (!g_str_equal(was_type, is_type))
        differences_add(comparison->found, datasource, name, true, "is widened from %s to %s", was_type,
                        is_type);
    if (was->type.form == FORM_ENUM && !same_symbols(&was->type, &is->type))
        note(comparison, is, true, "has more symbols, or the same in another order");
    if (!same_default(was, is))
        note(comparison, is, true, "has another default");
}

static void judge_kept(const Comparison *comparison, size_t source, size_t index)
{
    const Field *was = field_at(comparison->was, source);
    const Field *is = field_at(comparison->is, index);
    bool summed = field_list_has(&comparison->is->key_figures, index);
    g_autoptr(Error) loss = NULL;
    if (!conversion_check(was, is, &loss))
        note(comparison, is, false, loss->message);
    else if (comparison->encoding == ENCODING_AVRO && was->type.meaning == MEANING_DECIMAL &&
             was->type.decimal.scale != is->type.decimal.scale)
        note(comparison, is, false,
             "changes its scale, which the fingerprint of an Avro posting does not show");
    else if (summed != field_list_has(&comparison->was->key_figures, source))
        note(comparison, is, false, summed ? "becomes a key figure" : "stops being a key figure");
    else
        note_exact_changes(comparison, was, is);
}

static void judge_dropped(const Comparison *comparison)
{
    const Datasource *was = comparison->was;
    g_autofree bool *kept = g_new0(bool, structure_field_count(was->structure));
    for (size_t i = 0; i < structure_field_count(comparison->is->structure); i++)
        if (comparison->sources[i] != NO_SOURCE)
            kept[comparison->sources[i]] = true;
    for (size_t i = 0; i < structure_field_count(was->structure); i++) {
        if (kept[i])
            continue;
        if (field_list_has(&was->key, i))
            note(comparison, field_at(was, i), false, "is dropped, but is part of the key");
        else if (field_list_has(&was->key_figures, i))
            note(comparison, field_at(was, i), false, "is dropped, but is a key figure");
        else
            note(comparison, field_at(was, i), true, "is dropped");
    }
}

static char *key_text(const Datasource *datasource)
{
    GString *text = g_string_new("");
    for (size_t i = 0; i < datasource->key.count; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                               structure_field_name(datasource->structure, datasource->key.at[i]));
    return g_string_free(text, FALSE);
}

/* The order counts too: setups are sorted by it, and it shapes the keys of a topic's messages. */
static void judge_key(const Comparison *comparison)
{
    const FieldList *was = &comparison->was->key;
    const FieldList *is = &comparison->is->key;
    bool same = was->count == is->count;
    for (size_t i = 0; same && i < is->count; i++)
        same = comparison->sources[is->at[i]] == (int)was->at[i];
    if (same)
        return;
    g_autofree char *was_text = key_text(comparison->was);
    g_autofree char *is_text = key_text(comparison->is);
    differences_add(comparison->found, comparison->is->name, NULL, false, "the key changes from [%s] to [%s]",
                    was_text, is_text);
}

static void compare(const Comparison *comparison)
{
    for (size_t i = 0; i < structure_field_count(comparison->is->structure); i++) {
        if (comparison->sources[i] == NO_SOURCE)
            judge_added(comparison, i);
        else
            judge_kept(comparison, (size_t)comparison->sources[i], i);
    }
    judge_dropped(comparison);
    judge_key(comparison);
    if (comparison->was->images != comparison->is->images)
        note(comparison, NULL, false, "`images` changes");
    if (comparison->was->input != comparison->is->input)
        note(comparison, NULL, false, "`input` changes");
    settings_judge_datasource(comparison->was, comparison->is, comparison->found);
}

/* Destinations have got the older rows as the newest version reads them, so they must go on reading so. */
static void judge_steadiness(const Comparison *older, const Comparison *newest)
{
    g_autofree int *between = conversion_sources(older->was->structure, newest->was->structure);
    for (size_t i = 0; i < structure_field_count(older->is->structure); i++) {
        int source = newest->sources[i];
        const Field *field = field_at(older->is, i);
        if (source == NO_SOURCE && older->sources[i] != NO_SOURCE)
            note(older, field, false, "was dropped and comes back, with no values in between");
        if (source == NO_SOURCE)
            continue;
        if (between[source] != older->sources[i])
            note(older, field, false, "needs the aliases by which it has been found");
        else if (between[source] == NO_SOURCE && !same_default(field_at(newest->was, (size_t)source), field))
            note(older, field, false, "changes the default that stands in for it");
    }
}

static void judge_older(const Datasource *was, const Comparison *newest)
{
    g_autoptr(GPtrArray) found = differences_new();
    g_autofree int *sources = conversion_sources(was->structure, newest->is->structure);
    Comparison older = {was, newest->is, sources, newest->encoding, found};
    judge_steadiness(&older, newest);
    compare(&older);
    const Difference *breach = differences_breach(found, NULL);
    if (breach != NULL)
        differences_add(newest->found, breach->datasource, breach->field, false,
                        "%s, for the rows of an earlier version", breach->text);
}

void compatibility_judge(const Datasource *datasource, const GPtrArray *earlier, Encoding encoding,
                         GPtrArray *differences)
{
    const Datasource *was = earlier->pdata[earlier->len - 1];
    g_autofree int *sources = conversion_sources(was->structure, datasource->structure);
    Comparison newest = {was, datasource, sources, encoding, differences};
    guint known = differences->len;
    compare(&newest);
    if (differences->len == known &&
        !g_str_equal(structure_text(was->structure), structure_text(datasource->structure)))
        note(&newest, NULL, true, "the schema changes only in its order, names of types or annotations");
    for (guint i = earlier->len - 1; i > 0 && differences_breach(differences, datasource->name) == NULL; i--)
        judge_older(earlier->pdata[i - 1], &newest);
}
