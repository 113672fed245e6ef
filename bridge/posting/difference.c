#include "posting/difference.h"

#include <stdlib.h>

#include "codec/row.h"
#include "model/row_name.h"

typedef struct {
    size_t key_at;
    size_t key_size;
    Slice row;
    bool paired;
} Earlier;

struct Differ {
    const Application *application;
    Slice *values[SIDES];
    Buffer earlier; /* of Earlier */
    Buffer keys;
    Buffer document;
    Change change;
    RowStamp stamp;
    Rows *rows;
};

Differ *differ_new(const Application *application)
{
    Differ *differ = g_new(Differ, 1);
    *differ = (Differ){application, .values = {image_new(application), image_new(application)}};
    return differ;
}

void differ_free(Differ *differ)
{
    for (Side side = 0; side < SIDES; side++)
        g_free(differ->values[side]);
    buffer_release(&differ->earlier);
    buffer_release(&differ->keys);
    buffer_release(&differ->document);
    g_free(differ);
}

/* Takes the next row apart, and appends its key. */
static bool take_row(Differ *differ, Cursor *cursor, Side side, Earlier *row, Error **error)
{
    const Datasource *datasource = differ->change.datasource;
    const uint8_t *start = cursor->at;
    if (!row_split(datasource->structure, cursor, differ->values[side], error))
        return false;
    *row = (Earlier){differ->keys.size, .row = slice_of(start, (size_t)(cursor->at - start))};
    for (size_t i = 0; i < datasource->key.count; i++)
        buffer_append(&differ->keys, differ->values[side][datasource->key.at[i]]);
    row->key_size = differ->keys.size - row->key_at;
    return true;
}

static int by_key(const void *first, const void *second, void *keys)
{
    const Earlier *a = first, *b = second;
    if (a->key_size != b->key_size)
        return a->key_size < b->key_size ? -1 : 1;
    return memcmp((const uint8_t *)keys + a->key_at, (const uint8_t *)keys + b->key_at, a->key_size);
}

static int by_place(const void *first, const void *second)
{
    const Earlier *a = first, *b = second;
    return (a->key_at > b->key_at) - (a->key_at < b->key_at);
}

static Earlier *find(const Differ *differ, const Earlier *wanted)
{
    Earlier *earlier = (void *)differ->earlier.data;
    for (size_t low = 0, high = differ->earlier.size / sizeof(Earlier); low < high;) {
        size_t middle = (low + high) / 2;
        int order = by_key(wanted, &earlier[middle], differ->keys.data);
        if (order == 0)
            return &earlier[middle];
        low = order > 0 ? middle + 1 : low;
        high = order < 0 ? middle : high;
    }
    return NULL;
}

/* With `after`, its values are those of the row that was taken last. */
static bool add_change(Differ *differ, const Earlier *before, bool after, Error **error)
{
    Change *change = &differ->change;
    Cursor cursor = cursor_of(before ? before->row : (Slice){0});
    if (before != NULL &&
        !row_split(change->datasource->structure, &cursor, differ->values[SIDE_BEFORE], error))
        return false;
    change->images[SIDE_BEFORE] = before ? differ->values[SIDE_BEFORE] : NULL;
    change->images[SIDE_AFTER] = after ? differ->values[SIDE_AFTER] : NULL;
    RowStamp stamp = differ->stamp;
    if (stamp.document.data == NULL) {
        differ->document.size = 0;
        row_name_put(change->datasource, &change->datasource->document,
                     change->images[after ? SIDE_AFTER : SIDE_BEFORE], &differ->document);
        stamp.document = buffer_slice(&differ->document);
    }
    rows_stamp(differ->rows, &stamp);
    return rows_add(differ->rows, change, error);
}

static bool index_earlier(Differ *differ, Slice rows, Error **error)
{
    scratch_clear(&differ->earlier);
    scratch_clear(&differ->keys);
    buffer_reserve(&differ->earlier, 0);
    for (Cursor cursor = cursor_of(rows); cursor_left(&cursor) > 0;) {
        Earlier row;
        if (!take_row(differ, &cursor, SIDE_BEFORE, &row, error))
            return false;
        buffer_append(&differ->earlier, slice_of(&row, sizeof row));
    }
    qsort_r(differ->earlier.data, differ->earlier.size / sizeof(Earlier), sizeof(Earlier), by_key,
            differ->keys.data);
    return true;
}

static bool add_removals(Differ *differ, Error **error)
{
    Earlier *earlier = (void *)differ->earlier.data;
    size_t removed = 0;
    for (size_t i = 0; i < differ->earlier.size / sizeof(Earlier); i++) {
        if (!earlier[i].paired)
            earlier[removed++] = earlier[i];
    }
    qsort(earlier, removed, sizeof(Earlier), by_place);
    for (size_t i = 0; i < removed; i++) {
        if (!add_change(differ, &earlier[i], false, error))
            return false;
    }
    return true;
}

bool differ_add(Differ *differ, uint32_t slot, Slice before, Slice after, RowStamp stamp, Rows *rows,
                Error **error)
{
    if (slice_equal(before, after))
        return true;
    differ->change = (Change){.datasource = datasource_at(differ->application, slot), .slot = slot};
    differ->stamp = stamp;
    differ->rows = rows;
    if (!index_earlier(differ, before, error))
        return false;
    for (Cursor cursor = cursor_of(after); cursor_left(&cursor) > 0; differ->change.index++) {
        Earlier row;
        if (!take_row(differ, &cursor, SIDE_AFTER, &row, error))
            return false;
        Earlier *match = find(differ, &row);
        if (match != NULL)
            match->paired = true;
        if ((match == NULL || !slice_equal(match->row, row.row)) && !add_change(differ, match, true, error))
            return false;
    }
    return add_removals(differ, error);
}
