#include "source/comparison.h"

#include <inttypes.h>

#include "base/progress.h"
#include "codec/row.h"
#include "codec/text.h"
#include "store/sorter.h"

/* In the sorter, a document's name is the key. The value is a Known or this; then a place, and the row. */
#define FROM_SOURCE (KNOWN_UNSETTLED + 1)

struct Comparison {
    RowSink sink;
    const Datasource *datasource;
    const char *source;
    bool last_counts;
    Sorter *sorter;
    bool knows_any;
    int64_t bytes;
    Slice *values;
    Buffer name;
    Buffer entry;

    /* Of the document that is being compared. */
    Known known;
    Buffer known_row;
    bool in_source;
    int64_t place;
    Buffer source_row;
};

static void begin_entry(Comparison *comparison, int kind, int64_t place)
{
    comparison->entry.size = 0;
    binary_put_long(&comparison->entry, kind);
    binary_put_long(&comparison->entry, place);
}

static bool add_row(RowSink *sink, const Slice *values, Error **error)
{
    Comparison *comparison = (Comparison *)sink;
    if (!row_document(comparison->datasource, values, &comparison->name, error))
        return false;
    begin_entry(comparison, FROM_SOURCE, sink->place);
    buffer_append_all(&comparison->entry, values, structure_field_count(comparison->datasource->structure));
    comparison->bytes += (int64_t)comparison->entry.size;
    return sorter_add(comparison->sorter, buffer_slice(&comparison->name), buffer_slice(&comparison->entry),
                      error);
}

Comparison *comparison_new(const Datasource *datasource, const char *source, bool last_counts,
                           int64_t memory_bytes)
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){{.put = add_row},
                               datasource,
                               source,
                               last_counts,
                               sorter_new(memory_bytes),
                               .values = g_new(Slice, structure_field_count(datasource->structure))};
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    if (comparison == NULL)
        return;
    sorter_free(comparison->sorter);
    g_free(comparison->values);
    buffer_release(&comparison->name);
    buffer_release(&comparison->entry);
    buffer_release(&comparison->known_row);
    buffer_release(&comparison->source_row);
    g_free(comparison);
}

bool comparison_know(Comparison *comparison, Slice name, Known known, Slice row, Error **error)
{
    comparison->knows_any = true;
    begin_entry(comparison, known, 0);
    buffer_append(&comparison->entry, row);
    return sorter_add(comparison->sorter, name, buffer_slice(&comparison->entry), error);
}

bool comparison_knows_any(const Comparison *comparison)
{
    return comparison->knows_any;
}

RowSink *comparison_rows(Comparison *comparison)
{
    return &comparison->sink;
}

int64_t comparison_bytes(const Comparison *comparison)
{
    return comparison->bytes;
}

bool comparison_refuse_repeat(const Datasource *datasource, const char *source, Slice name, Error **error)
{
    g_autofree char *excerpt = text_excerpt(name);
    error_raise(error, ERROR_FAILED, "same_key", "{source} gives different rows for the key '{key}'",
                fact_text("source", source), fact_text("key", excerpt));
    return error_hint(error, "a key has one row: leave the others out, or widen the `key` of %s",
                      datasource->name);
}

static bool refuse_repeat(const Comparison *comparison, int64_t place, Error **error)
{
    g_autofree char *where =
        g_strdup_printf("%s, at %" PRId64 " and %" PRId64 ",", comparison->source, comparison->place, place);
    return comparison_refuse_repeat(comparison->datasource, place > 0 ? where : comparison->source,
                                    buffer_slice(&comparison->name), error);
}

static bool take_entry(Comparison *comparison, Slice entry, Differences *differences, Error **error)
{
    Cursor cursor = cursor_of(entry);
    int64_t kind = cursor_long(&cursor), place = cursor_long(&cursor);
    Slice row = cursor_fixed(&cursor, cursor_left(&cursor));
    Buffer *kept = kind == FROM_SOURCE ? &comparison->source_row : &comparison->known_row;
    if (kind == FROM_SOURCE && comparison->in_source && !slice_equal(row, buffer_slice(kept))) {
        if (!comparison->last_counts)
            return refuse_repeat(comparison, place, error);
        differences->overruled++;
    }
    kept->size = 0;
    buffer_append(kept, row);
    if (kind == FROM_SOURCE) {
        comparison->in_source = true;
        comparison->place = place;
    } else {
        comparison->known = (Known)kind;
    }
    return true;
}

static bool take_document(Comparison *comparison, const Pair **next, Differences *differences, Error **error)
{
    comparison->name.size = 0;
    buffer_append(&comparison->name, (*next)->key);
    comparison->known = KNOWN_DELETED;
    comparison->in_source = false;
    while (*next != NULL && slice_equal((*next)->key, buffer_slice(&comparison->name))) {
        if (!take_entry(comparison, (*next)->value, differences, error) ||
            !sorter_next(comparison->sorter, next, error))
            return false;
    }
    return true;
}

static bool put_difference(Comparison *comparison, StateSink *sink, Differences *differences, Error **error)
{
    Slice name = buffer_slice(&comparison->name), row = buffer_slice(&comparison->source_row);
    bool existed = comparison->known != KNOWN_DELETED;
    if (!comparison->in_source) {
        differences->deleted += existed;
        return !existed || sink->put(sink, name, NULL, error);
    }
    if (comparison->known == KNOWN_ROW && slice_equal(row, buffer_slice(&comparison->known_row))) {
        differences->unchanged++;
        return true;
    }
    ++*(existed ? &differences->changed : &differences->added);
    Cursor cursor = cursor_of(row);
    return row_split(comparison->datasource->structure, &cursor, comparison->values, error) &&
           sink->put(sink, name, comparison->values, error);
}

bool comparison_finish(Comparison *comparison, StateSink *sink, Differences *differences, Error **error)
{
    g_auto(Progress) progress = progress_begin("rows compared", 0);
    *differences = (Differences){0};
    const Pair *next;
    if (!sorter_next(comparison->sorter, &next, error))
        return false;
    for (int64_t compared = 0; next != NULL; progress_update(&progress, ++compared)) {
        if (!take_document(comparison, &next, differences, error) ||
            !put_difference(comparison, sink, differences, error))
            return false;
    }
    return true;
}

bool differences_check_deletions(const Differences *differences, const char *source, Error **error)
{
    int64_t kept = differences->changed + differences->unchanged;
    if (differences->deleted <= kept)
        return true;
    error_raise(error, ERROR_REFUSED, "deletes_too_much",
                "{source} would delete {deleted} of the {rows} rows, so nothing was posted",
                fact_text("source", source), fact_number("deleted", differences->deleted),
                fact_number("rows", differences->deleted + kept));
    return error_hint(
        error, "it may be cut short or filtered, or spell its keys otherwise; if it is right, add --force");
}
