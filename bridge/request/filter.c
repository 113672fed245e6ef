#include "request/filter.h"

#include "codec/binary.h"
#include "request/view.h"

typedef struct {
    RowSink sink;
    const GPtrArray *selections;
    RowSink *next;
    size_t fields;
    size_t mode;
    bool paired;          /* the last row was a BEFORE */
    bool before_selected; /* then `row` has it, until its AFTER says what it becomes */
    Slice *row;
    Buffer before;
} Filter;

static bool is_selected(const Filter *filter, const Slice *values, RecordMode mode)
{
    bool negated = mode == MODE_BEFORE || mode == MODE_REVERSE;
    for (guint i = 0; i < filter->selections->len; i++) {
        if (selection_matches(filter->selections->pdata[i], values, negated))
            return true;
    }
    return false;
}

static void keep_before(Filter *filter, const Slice *values)
{
    filter->before.size = 0;
    buffer_append_all(&filter->before, values, filter->fields);
    const uint8_t *at = filter->before.data;
    for (size_t i = 0; i < filter->fields; at += values[i++].size)
        filter->row[i] = slice_of(at, values[i].size);
}

static bool pass_as(Filter *filter, RecordMode mode, Error **error)
{
    uint8_t symbol = (uint8_t)(mode << 1);
    filter->row[filter->mode] = slice_of(&symbol, 1);
    return row_sink_put(filter->next, filter->row, error);
}

static bool pass_pair(Filter *filter, const Slice *after, bool after_selected, Error **error)
{
    if (filter->before_selected)
        return pass_as(filter, after_selected ? MODE_BEFORE : MODE_REVERSE, error) &&
               (!after_selected || row_sink_put(filter->next, after, error));
    if (!after_selected)
        return true;
    memcpy(filter->row, after, filter->fields * sizeof *after);
    return pass_as(filter, MODE_NEW, error);
}

static bool refuse_lone_before(Error **error)
{
    return error_raise(error, ERROR_INCONSISTENT, "before_row_alone",
                       "a BEFORE row is not followed by its AFTER row");
}

static bool put_row(RowSink *sink, const Slice *values, Error **error)
{
    Filter *filter = (Filter *)sink;
    Cursor symbol = cursor_of(values[filter->mode]);
    RecordMode mode = (RecordMode)cursor_long(&symbol);
    bool selected = is_selected(filter, values, mode);
    if (filter->paired) {
        filter->paired = false;
        return mode == MODE_AFTER ? pass_pair(filter, values, selected, error) : refuse_lone_before(error);
    }
    if (mode != MODE_BEFORE)
        return !selected || row_sink_put(filter->next, values, error);
    filter->paired = true;
    filter->before_selected = selected;
    if (selected)
        keep_before(filter, values);
    return true;
}

static bool finish(RowSink *sink, Error **error)
{
    Filter *filter = (Filter *)sink;
    return filter->paired ? refuse_lone_before(error) : row_sink_finish(filter->next, error);
}

static void filter_free(RowSink *sink)
{
    Filter *filter = (Filter *)sink;
    buffer_release(&filter->before);
    g_free(filter->row);
    g_free(filter);
}

RowSink *filter_new(const Datasource *datasource, const GPtrArray *selections, RowSink *next)
{
    size_t fields = structure_field_count(datasource->row_structure) + ROW_REQUEST_FIELDS;
    Filter *filter = g_new(Filter, 1);
    *filter = (Filter){
        .sink = {.put = put_row, .finish = finish, .free = filter_free},
        .selections = selections,
        .next = next,
        .fields = fields,
        .mode = structure_field_count(datasource->structure) + ROW_MODE,
        .row = g_new(Slice, fields),
    };
    return &filter->sink;
}
