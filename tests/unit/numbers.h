/* Rows in which every field is a number: item (the key), quantity (the key figure), plant, and then those
 * that deltaq adds, where `_source_offset` tells one row from another. */
#pragma once

#include "luw/row_sink.h"
#include "request/view.h"
#include "rows.h"

typedef struct {
    int64_t item, quantity, plant;
    RecordMode mode;
    int64_t offset;
} Numbers;

enum {
    NUMBERS_OWN_FIELDS = 3,
    NUMBERS_FIELDS = NUMBERS_OWN_FIELDS + ROW_ADDED_FIELDS + ROW_REQUEST_FIELDS,
};

static inline Datasource *numbers_datasource(void)
{
    g_autofree char *schema = record_of(
        "{'name':'item','type':'int'},{'name':'quantity','type':'int'},{'name':'plant','type':'int'}");
    Datasource *datasource = datasource_new("items", slice_of_text(schema), NULL);
    field_list_add(&datasource->key, 0);
    field_list_add(&datasource->key_figures, 1);
    return datasource;
}

/* Its bytes are wiped after the call, as a sink may only borrow them. */
static inline bool numbers_put(RowSink *sink, Numbers row, Error **error)
{
    static uint8_t bytes[NUMBERS_FIELDS * BINARY_LONG_BYTES_MAX];
    const int64_t numbers[NUMBERS_FIELDS] = {row.item, row.quantity, row.plant, row.mode,
                                             [NUMBERS_OWN_FIELDS + ROW_SOURCE_OFFSET] = row.offset};
    Slice values[NUMBERS_FIELDS];
    uint8_t *at = bytes;
    for (size_t i = 0; i < NUMBERS_FIELDS; at += values[i++].size)
        values[i] = slice_of(at, (size_t)(binary_write_long(at, numbers[i]) - at));
    bool taken = row_sink_put(sink, values, error);
    memset(bytes, 0, sizeof bytes);
    return taken;
}

static inline int64_t number_of(Slice value)
{
    Cursor cursor = cursor_of(value);
    return cursor_long(&cursor);
}

static inline Numbers numbers_of(const Slice *values)
{
    const Slice *added = values + NUMBERS_OWN_FIELDS;
    return (Numbers){number_of(values[0]), number_of(values[1]), number_of(values[2]),
                     (RecordMode)number_of(added[ROW_MODE]), number_of(added[ROW_SOURCE_OFFSET])};
}

static inline Numbers numbers_as(Numbers row, RecordMode mode)
{
    row.mode = mode;
    row.quantity *= mode == MODE_BEFORE || mode == MODE_REVERSE ? -1 : 1;
    return row;
}

/* Creates, changes or deletes a row of `table`, in which an offset of 0 means absent, and puts the images. */
static inline void numbers_change(Numbers *table, int items, int64_t offset, Images images, GRand *random,
                                  RowSink *sink)
{
    int item = g_rand_int_range(random, 0, items);
    Numbers before = table[item], after = {.item = item, .offset = offset};
    after.quantity = g_rand_int_range(random, -5, 10);
    after.plant = g_rand_int_range(random, 0, 4);
    bool both = images == IMAGES_BOTH, deleted = before.offset > 0 && g_rand_int_range(random, 0, 3) == 0;
    table[item] = deleted ? (Numbers){0} : after;
    if (deleted) {
        assert_true(numbers_put(sink, numbers_as(before, both ? MODE_REVERSE : MODE_DELETE), NULL));
        return;
    }
    if (both && before.offset > 0)
        assert_true(numbers_put(sink, numbers_as(before, MODE_BEFORE), NULL));
    assert_true(
        numbers_put(sink, numbers_as(after, both && before.offset == 0 ? MODE_NEW : MODE_AFTER), NULL));
}
