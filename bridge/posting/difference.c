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

static bool split_earlier(Differ *differ, const Earlier *earlier, Error **error)
{
    Cursor cursor = cursor_of(earlier->row);
    return row_split(differ->change.datasource->structure, &cursor, differ->values[SIDE_BEFORE], error);
}

static void set_images(Differ *differ, bool before, bool after)
{
    differ->change.images[SIDE_BEFORE] = before ? differ->values[SIDE_BEFORE] : NULL;
    differ->change.images[SIDE_AFTER] = after ? differ->values[SIDE_AFTER] : NULL;
}

/* Its images are the rows that were split last. */
static bool add_change(Differ *differ, bool before, bool after, Error **error)
{
    Change *change = &differ->change;
    set_images(differ, before, after);
    if (differ->stamp.document.data == NULL) {
        differ->document.size = 0;
        row_name_put(change->datasource, &change->datasource->document,
                     change->images[after ? SIDE_AFTER : SIDE_BEFORE], &differ->document);
        RowStamp stamp = differ->stamp;
        stamp.document = buffer_slice(&differ->document);
        rows_stamp(differ->rows, &stamp);
    }
    return rows_add(differ->rows, change, error);
}

static bool index_earlier(Differ *differ, Cursor rows, Error **error)
{
    scratch_clear(&differ->earlier);
    scratch_clear(&differ->keys);
    buffer_reserve(&differ->earlier, 0);
    while (cursor_left(&rows) > 0) {
        Earlier row;
        if (!take_row(differ, &rows, SIDE_BEFORE, &row, error))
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
        if (!split_earlier(differ, &earlier[i], error) || !add_change(differ, true, false, error))
            return false;
    }
    return true;
}

/* Most rows stay in their place, and those need no index. Stops at the first that did not. */
static bool add_unmoved(Differ *differ, Cursor *before, Cursor *after, Error **error)
{
    const Structure *structure = differ->change.datasource->structure;
    for (; cursor_left(before) > 0 && cursor_left(after) > 0; differ->change.index++) {
        Cursor earlier = *before, later = *after;
        if (!row_split(structure, &later, differ->values[SIDE_AFTER], error))
            return false;
        Slice row = slice_of(after->at, (size_t)(later.at - after->at));
        if (!slice_equal(cursor_fixed(&earlier, row.size), row)) {
            earlier = *before;
            if (!row_split(structure, &earlier, differ->values[SIDE_BEFORE], error))
                return false;
            set_images(differ, true, true);
            if (!change_keeps_key(&differ->change))
                return true;
            if (!add_change(differ, true, true, error))
                return false;
        }
        *before = earlier;
        *after = later;
    }
    return true;
}

static bool add_moved(Differ *differ, Cursor before, Cursor after, Error **error)
{
    if (!index_earlier(differ, before, error))
        return false;
    for (; cursor_left(&after) > 0; differ->change.index++) {
        Earlier row;
        if (!take_row(differ, &after, SIDE_AFTER, &row, error))
            return false;
        Earlier *match = find(differ, &row);
        if (match != NULL)
            match->paired = true;
        if (match != NULL && slice_equal(match->row, row.row))
            continue;
        if ((match != NULL && !split_earlier(differ, match, error)) ||
            !add_change(differ, match != NULL, true, error))
            return false;
    }
    return add_removals(differ, error);
}

static bool add_new(Differ *differ, Cursor after, Error **error)
{
    for (; cursor_left(&after) > 0; differ->change.index++) {
        if (!row_split(differ->change.datasource->structure, &after, differ->values[SIDE_AFTER], error) ||
            !add_change(differ, false, true, error))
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
    rows_stamp(rows, &stamp);
    Cursor earlier = cursor_of(before), later = cursor_of(after);
    return add_unmoved(differ, &earlier, &later, error) &&
           (cursor_left(&earlier) > 0 ? add_moved(differ, earlier, later, error)
                                      : add_new(differ, later, error));
}
