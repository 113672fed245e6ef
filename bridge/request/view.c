/* `latest` and `net` both sort the rows by key, and then make at most one row of each key's. */
#include "request/view.h"

#include "codec/row.h"
#include "codec/scan.h"
#include "codec/sum.h"
#include "store/sorter.h"

typedef struct {
    RowSink sink;
    const Shape *shape;
    RowSink *next;
    Sorter *sorter;
    size_t mode;            /* in the rows that come in, as are the next two */
    FieldList key_fields;   /* what is sorted by */
    FieldList value_fields; /* what goes along */
    Buffer key;             /* of the row that is being put; in the end, of the last row of a group */
    Buffer value;
    Slice *row; /* the one that goes out */
    /* For `net`, whose value is the key figures and then the RequestFields. */
    size_t figures;
    Field *terms;
    Sum *sums;
    Buffer totals;
} View;

static void gather(Buffer *out, const FieldList *fields, const Slice *values)
{
    out->size = 0;
    for (size_t i = 0; i < fields->count; i++)
        buffer_append(out, values[fields->at[i]]);
}

static bool put_sorted(RowSink *sink, const Slice *values, Error **error)
{
    View *view = (View *)sink;
    Cursor mode = cursor_of(values[view->mode]);
    if (view->shape->view == VIEW_LATEST && cursor_long(&mode) == MODE_BEFORE)
        return true;
    gather(&view->key, &view->key_fields, values);
    gather(&view->value, &view->value_fields, values);
    return sorter_add(view->sorter, buffer_slice(&view->key), buffer_slice(&view->value), error);
}

static bool add_terms(View *view, Slice value, Error **error)
{
    Cursor cursor = cursor_of(value);
    if (!scan_values(view->terms, view->figures, &cursor, view->row, error))
        return false;
    for (size_t i = 0; i < view->figures; i++)
        sum_add(&view->sums[i], &view->terms[i], view->row[i]);
    view->value.size = 0;
    buffer_append(&view->value, cursor_fixed(&cursor, cursor_left(&cursor)));
    return true;
}

/* Reads all rows that have the key of `pair`, and leaves it at the one after. */
static bool read_group(View *view, const Pair **pair, Error **error)
{
    view->key.size = 0;
    buffer_append(&view->key, (*pair)->key);
    while (*pair != NULL && slice_equal((*pair)->key, buffer_slice(&view->key))) {
        if (view->shape->view == VIEW_LATEST) {
            view->value.size = 0;
            buffer_append(&view->value, (*pair)->value);
        } else if (!add_terms(view, (*pair)->value, error)) {
            return false;
        }
        if (!sorter_next(view->sorter, pair, error))
            return false;
    }
    return true;
}

static bool pass_on(View *view, const Buffer *row, Error **error)
{
    Cursor cursor = cursor_of(buffer_slice(row));
    return row_split(view->shape->structure, &cursor, view->row, error) &&
           row_sink_put(view->next, view->row, error);
}

static bool pass_totals(View *view, Error **error)
{
    const Field *totals = structure_fields(view->shape->structure) + view->shape->key.count;
    bool all_zero = true;
    view->totals.size = 0;
    buffer_append(&view->totals, buffer_slice(&view->key));
    for (size_t i = 0; i < view->figures; i++) {
        all_zero = all_zero && sum_is_zero(&view->sums[i]);
        if (!sum_put(&view->sums[i], &totals[i], &view->totals, error))
            return error_hint(error, "sum --by more fields, or take the rows --as images");
        sum_reset(&view->sums[i]);
    }
    binary_put_long(&view->totals, MODE_ADDITIVE);
    buffer_append(&view->totals, buffer_slice(&view->value));
    return all_zero || pass_on(view, &view->totals, error);
}

static bool finish_sorted(RowSink *sink, Error **error)
{
    View *view = (View *)sink;
    const Pair *pair = NULL;
    if (!sorter_next(view->sorter, &pair, error))
        return false;
    while (pair != NULL) {
        if (!read_group(view, &pair, error) ||
            !(view->shape->view == VIEW_NET ? pass_totals(view, error) : pass_on(view, &view->value, error)))
            return false;
    }
    return row_sink_finish(view->next, error);
}

static bool put_image(RowSink *sink, const Slice *values, Error **error)
{
    return row_sink_put(((View *)sink)->next, values, error);
}

static bool put_whole_image(RowSink *sink, Slice row, Slice added, Error **error)
{
    return row_sink_put_whole(((View *)sink)->next, row, added, error);
}

static bool finish_images(RowSink *sink, Error **error)
{
    return row_sink_finish(((View *)sink)->next, error);
}

static void view_free(RowSink *sink)
{
    View *view = (View *)sink;
    sorter_free(view->sorter);
    for (size_t i = 0; i < view->figures; i++)
        sum_release(&view->sums[i]);
    buffer_release(&view->key);
    buffer_release(&view->value);
    buffer_release(&view->totals);
    g_free(view->key_fields.at);
    g_free(view->value_fields.at);
    g_free(view->row);
    g_free(view->terms);
    g_free(view->sums);
    g_free(view);
}

/* Where a field of the shape is in the rows that come in. */
static size_t source_of(const Shape *shape, size_t field, const Structure *rows)
{
    return (size_t)structure_find(rows, structure_field_name(shape->structure, field));
}

static void plan_sums(View *view, const Structure *rows)
{
    const Shape *shape = view->shape;
    view->figures = shape->mode - shape->key.count;
    view->terms = g_new(Field, view->figures);
    view->sums = g_new0(Sum, view->figures);
    for (size_t i = 0; i < view->figures; i++) {
        size_t source = source_of(shape, shape->key.count + i, rows);
        field_list_add(&view->value_fields, source);
        view->terms[i] = structure_fields(rows)[source];
    }
}

static void plan_sorting(View *view, const Structure *rows)
{
    const Shape *shape = view->shape;
    size_t count = structure_field_count(rows);
    view->mode = source_of(shape, shape->mode, rows);
    view->row = g_new(Slice, structure_field_count(shape->structure));
    for (size_t i = 0; i < shape->key.count; i++)
        field_list_add(&view->key_fields, source_of(shape, shape->key.at[i], rows));
    if (shape->view == VIEW_NET)
        plan_sums(view, rows);
    for (size_t i = shape->view == VIEW_NET ? count : 0; i < count + ROW_REQUEST_FIELDS; i++)
        field_list_add(&view->value_fields, i);
}

RowSink *view_new(const Datasource *datasource, const Shape *shape, RowSink *next, int64_t memory_bytes)
{
    View *view = g_new(View, 1);
    *view = (View){
        .sink = {put_image, finish_images, view_free, .put_whole = next->put_whole ? put_whole_image : NULL},
        .shape = shape,
        .next = next};
    if (shape->view != VIEW_IMAGES) {
        view->sink = (RowSink){.put = put_sorted, .finish = finish_sorted, .free = view_free};
        view->sorter = sorter_new(memory_bytes);
        plan_sorting(view, datasource->row_structure);
    }
    return &view->sink;
}
