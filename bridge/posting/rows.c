#include "posting/rows.h"

#include "codec/field_error.h"
#include "codec/value.h"
#include "posting/keys.h"

/* Rows in the making, cut into groups. */
typedef struct {
    Buffer bytes;
    Buffer cuts;   /* of RowGroup: the full groups, whose `bytes` have only their size */
    size_t start;  /* of the open group */
    uint32_t rows; /* in it */
} Stream;

typedef struct {
    const Field *fields;
    size_t field_count;
    bool *signed_fields; /* the key figures, unless only after images count */
    Stream removals;     /* they go out first, so that overwriting never deletes a row that took over a key */
    Stream others;
} Target;

struct Rows {
    const Application *application;
    Target *targets; /* one per datasource */
    Buffer tail;     /* the added fields after the mode */
    size_t spent_bytes;
    Keys keys;
    Buffer groups; /* of RowGroup */
};

Rows *rows_new(const Application *application)
{
    Rows *rows = g_new0(Rows, 1);
    rows->application = application;
    rows->targets = g_new0(Target, application->datasources->len);
    for (size_t slot = 0; slot < application->datasources->len; slot++) {
        const Datasource *datasource = datasource_at(application, slot);
        Target *target = &rows->targets[slot];
        target->fields = structure_fields(datasource->structure);
        target->field_count = structure_field_count(datasource->structure);
        target->signed_fields = g_new0(bool, target->field_count);
        for (size_t i = 0; i < datasource->key_figures.count; i++)
            target->signed_fields[datasource->key_figures.at[i]] = datasource->images == IMAGES_BOTH;
    }
    return rows;
}

static void stream_release(Stream *stream)
{
    buffer_release(&stream->bytes);
    buffer_release(&stream->cuts);
}

void rows_free(Rows *rows)
{
    for (size_t slot = 0; slot < rows->application->datasources->len; slot++) {
        g_free(rows->targets[slot].signed_fields);
        stream_release(&rows->targets[slot].removals);
        stream_release(&rows->targets[slot].others);
    }
    keys_release(&rows->keys);
    buffer_release(&rows->tail);
    buffer_release(&rows->groups);
    g_free(rows->targets);
    g_free(rows);
}

static void stream_clear(Stream *stream)
{
    scratch_clear(&stream->bytes);
    stream->cuts.size = stream->start = stream->rows = 0;
}

void rows_begin(Rows *rows)
{
    for (size_t slot = 0; slot < rows->application->datasources->len; slot++) {
        stream_clear(&rows->targets[slot].removals);
        stream_clear(&rows->targets[slot].others);
    }
    keys_clear(&rows->keys);
    rows->groups.size = rows->spent_bytes = 0;
}

void rows_stamp(Rows *rows, const RowStamp *stamp)
{
    scratch_clear(&rows->tail);
    binary_put_bytes(&rows->tail, stamp->document);
    binary_put_long(&rows->tail, stamp->posted_at_us);
    binary_put_long(&rows->tail, stamp->partition);
    binary_put_long(&rows->tail, stamp->offset);
}

static void put_image(const Target *target, const Slice *values, bool negated, Buffer *out)
{
    Slice image = image_bytes(values, target->field_count);
    const uint8_t *at = image.data;
    for (size_t i = 0; negated && i < target->field_count; i++) {
        if (target->signed_fields[i]) {
            buffer_append(out, slice_of(at, (size_t)(values[i].data - at)));
            value_put_negated(&target->fields[i], values[i], out);
            at = values[i].data + values[i].size;
        }
    }
    buffer_append(out, slice_of(at, (size_t)(image.data + image.size - at)));
}

static bool spend(Rows *rows, size_t bytes, Error **error)
{
    rows->spent_bytes += bytes;
    if (G_LIKELY(rows->spent_bytes <= POSTING_ROWS_BYTES_MAX))
        return true;
    error_raise(error, ERROR_FAILED, "too_large", "the posting's rows take more than {limit} bytes",
                fact_number("limit", POSTING_ROWS_BYTES_MAX));
    return error_hint(error, "split it into several postings");
}

static void stream_count_row(Stream *stream, size_t row_start)
{
    if (G_UNLIKELY(stream->bytes.size - stream->start > ROW_BYTES_MAX)) {
        RowGroup full = {.rows = stream->rows, .bytes.size = row_start - stream->start};
        buffer_append(&stream->cuts, slice_of(&full, sizeof full));
        stream->start = row_start;
        stream->rows = 0;
    }
    stream->rows++;
}

static bool put_row(Rows *rows, const Change *change, Side side, RecordMode mode, Error **error)
{
    Target *target = &rows->targets[change->slot];
    Stream *stream = mode == MODE_REVERSE || mode == MODE_DELETE ? &target->removals : &target->others;
    size_t start = stream->bytes.size;
    put_image(target, change->images[side], side == SIDE_BEFORE, &stream->bytes);
    binary_put_long(&stream->bytes, mode);
    buffer_append(&stream->bytes, buffer_slice(&rows->tail));
    size_t size = stream->bytes.size - start;
    if (G_UNLIKELY(size > ROW_BYTES_MAX)) {
        error_raise(error, ERROR_FAILED, "too_large",
                    "{side}: the row takes {bytes} bytes, more than {limit}",
                    fact_text("side", side_name(side)), fact_number("bytes", (int64_t)size),
                    fact_number("limit", ROW_BYTES_MAX));
        return change_blame_member(change, error);
    }
    stream_count_row(stream, start);
    return spend(rows, size, error);
}

/* An after image is checked too: a row that got in could otherwise never be changed or reversed. */
static bool admit(Rows *rows, const Change *change, Side side, Error **error)
{
    const Slice *values = change->images[side];
    if (values == NULL)
        return true;
    const Target *target = &rows->targets[change->slot];
    const FieldList *figures = &change->datasource->key_figures;
    for (size_t i = 0; i < figures->count; i++) {
        size_t field = figures->at[i];
        if (target->signed_fields[field] && !value_negatable(&target->fields[field], values[field], error)) {
            error_in_field(error, target->fields[field].name);
            return change_blame_field(change, side, error);
        }
    }
    keys_add(&rows->keys, change, side);
    return true;
}

static bool add_update(Rows *rows, const Change *change, Error **error)
{
    size_t count = rows->targets[change->slot].field_count;
    Slice after = image_bytes(change->images[SIDE_AFTER], count);
    /* Equal images give no rows, but their keys are kept, and defaults can make those larger than the
     * posting. */
    if (slice_equal(image_bytes(change->images[SIDE_BEFORE], count), after))
        return spend(rows, after.size, error);
    if (change->datasource->images == IMAGES_BOTH && !put_row(rows, change, SIDE_BEFORE, MODE_BEFORE, error))
        return false;
    return put_row(rows, change, SIDE_AFTER, MODE_AFTER, error);
}

bool rows_add(void *context, const Change *change, Error **error)
{
    Rows *rows = context;
    bool before = change->images[SIDE_BEFORE] != NULL;
    bool after = change->images[SIDE_AFTER] != NULL;
    if (!before && !after) {
        error_raise(error, ERROR_FAILED, "no_image", "has neither a before nor an after image");
        return change_blame(change, error);
    }
    if (!admit(rows, change, SIDE_BEFORE, error) || !admit(rows, change, SIDE_AFTER, error))
        return false;
    if (before && after && change_keeps_key(change))
        return add_update(rows, change, error);
    bool both = change->datasource->images == IMAGES_BOTH;
    return (!before || put_row(rows, change, SIDE_BEFORE, both ? MODE_REVERSE : MODE_DELETE, error)) &&
           (!after || put_row(rows, change, SIDE_AFTER, both ? MODE_NEW : MODE_AFTER, error));
}

static void list_groups(const Stream *stream, uint32_t slot, Buffer *groups)
{
    if (stream->rows == 0)
        return;
    const RowGroup *cuts = (const void *)stream->cuts.data;
    const uint8_t *at = stream->bytes.data;
    for (size_t i = 0; i < stream->cuts.size / sizeof(RowGroup); at += cuts[i++].bytes.size) {
        RowGroup full = {slot, cuts[i].rows, slice_of(at, cuts[i].bytes.size)};
        buffer_append(groups, slice_of(&full, sizeof full));
    }
    RowGroup last = {slot, stream->rows, slice_of(at, stream->bytes.size - stream->start)};
    buffer_append(groups, slice_of(&last, sizeof last));
}

bool rows_finish(Rows *rows, Posting *posting, Error **error)
{
    if (!keys_check(&rows->keys, rows->application, error))
        return false;
    for (uint32_t slot = 0; slot < rows->application->datasources->len; slot++) {
        list_groups(&rows->targets[slot].removals, slot, &rows->groups);
        list_groups(&rows->targets[slot].others, slot, &rows->groups);
    }
    posting->groups = (const void *)rows->groups.data;
    posting->group_count = rows->groups.size / sizeof(RowGroup);
    return true;
}
