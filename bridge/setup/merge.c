#include "setup/merge.h"

#include "codec/row.h"
#include "codec/scan.h"
#include "store/sorter.h"

struct Merge {
    RowSink changes;
    RowSink base;
    const Datasource *datasource;
    size_t fields;
    size_t mode;
    size_t key_end; /* so many fields hold all of the key */
    RowSink *out;
    Sorter *sorter;
    Buffer key;
    Buffer row;
    Slice *values;

    /* The next change in key order; a deletion has an empty row. */
    bool sorted;
    const Pair *change;
    Buffer last_key;
};

static Slice key_of(Merge *merge, const Slice *values)
{
    const FieldList *key = &merge->datasource->key;
    merge->key.size = 0;
    for (size_t i = 0; i < key->count; i++)
        buffer_append(&merge->key, values[key->at[i]]);
    return buffer_slice(&merge->key);
}

static bool put_change(RowSink *sink, const Slice *values, Error **error)
{
    Merge *merge = (Merge *)sink;
    Cursor symbol = cursor_of(values[merge->mode]);
    int64_t mode = cursor_long(&symbol);
    if (mode == MODE_BEFORE)
        return true;
    merge->row.size = 0;
    if (mode != MODE_REVERSE && mode != MODE_DELETE) {
        buffer_append_all(&merge->row, values, merge->mode);
        binary_put_long(&merge->row, MODE_NEW);
        buffer_append_all(&merge->row, values + merge->mode + 1, merge->fields - merge->mode - 1);
    }
    return sorter_add(merge->sorter, key_of(merge, values), buffer_slice(&merge->row), error);
}

/* The first call ends the putting of changes. */
static bool sort_changes(Merge *merge, Error **error)
{
    if (merge->sorted)
        return true;
    merge->sorted = true;
    return sorter_next(merge->sorter, &merge->change, error);
}

/* Gives the last change of the next key, unless that deletes it. */
static bool give_change(Merge *merge, Error **error)
{
    if (!sorter_take_last(merge->sorter, &merge->change, &merge->last_key, &merge->row, error))
        return false;
    if (merge->row.size == 0)
        return true;
    if (merge->out->put_whole != NULL)
        return row_sink_put_whole(merge->out, buffer_slice(&merge->row), (Slice){0}, error);
    Cursor row = cursor_of(buffer_slice(&merge->row));
    return row_split(merge->datasource->row_structure, &row, merge->values, error) &&
           row_sink_put(merge->out, merge->values, error);
}

static Merge *merge_of_base(RowSink *sink)
{
    return (Merge *)((char *)sink - offsetof(Merge, base));
}

/* Gives the changes up to the key of a base row, and says whether one of them replaces that row. */
static bool give_changes_up_to(Merge *merge, const Slice *values, bool *replaced, Error **error)
{
    if (!sort_changes(merge, error))
        return false;
    Slice key = key_of(merge, values);
    int order = -1;
    while (order < 0 && merge->change != NULL && (order = sorter_compare(merge->change->key, key)) <= 0) {
        if (!give_change(merge, error))
            return false;
    }
    *replaced = order == 0;
    return true;
}

static bool put_base(RowSink *sink, const Slice *values, Error **error)
{
    Merge *merge = merge_of_base(sink);
    bool replaced = false;
    return give_changes_up_to(merge, values, &replaced, error) &&
           (replaced || row_sink_put(merge->out, values, error));
}

static bool put_whole_base(RowSink *sink, Slice row, Slice added, Error **error)
{
    Merge *merge = merge_of_base(sink);
    Cursor cursor = cursor_of(row);
    bool replaced = false;
    return scan_values(structure_fields(merge->datasource->structure), merge->key_end, &cursor, merge->values,
                       error) &&
           give_changes_up_to(merge, merge->values, &replaced, error) &&
           (replaced || row_sink_put_whole(merge->out, row, added, error));
}

static bool finish_base(RowSink *sink, Error **error)
{
    Merge *merge = merge_of_base(sink);
    if (!sort_changes(merge, error))
        return false;
    while (merge->change != NULL) {
        if (!give_change(merge, error))
            return false;
    }
    return row_sink_finish(merge->out, error);
}

Merge *merge_new(const Datasource *datasource, RowSink *out, int64_t memory_bytes)
{
    size_t fields = structure_field_count(datasource->row_structure);
    Merge *merge = g_new(Merge, 1);
    *merge = (Merge){
        .changes = {.put = put_change},
        .base = {.put = put_base, .finish = finish_base, .put_whole = out->put_whole ? put_whole_base : NULL},
        .datasource = datasource,
        .fields = fields,
        .mode = fields - ROW_ADDED_FIELDS + ROW_MODE,
        .out = out,
        .sorter = sorter_new(memory_bytes),
        .values = g_new(Slice, fields),
    };
    for (size_t i = 0; i < datasource->key.count; i++)
        merge->key_end = MAX(merge->key_end, datasource->key.at[i] + 1);
    return merge;
}

void merge_free(Merge *merge)
{
    sorter_free(merge->sorter);
    buffer_release(&merge->key);
    buffer_release(&merge->row);
    buffer_release(&merge->last_key);
    g_free(merge->values);
    g_free(merge);
}

RowSink *merge_changes(Merge *merge)
{
    return &merge->changes;
}

RowSink *merge_base(Merge *merge)
{
    return &merge->base;
}
