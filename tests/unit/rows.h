/* Schemas and rows written as text. */
#pragma once

#include "codec/row.h"
#include "codec/value.h"
#include "unit.h"

/* A record's schema from its fields, with ' for ". The caller frees it. */
static inline char *record_of(const char *fields)
{
    return g_strdelimit(g_strdup_printf("{'type':'record','name':'shop.Row','fields':[%s]}", fields), "'",
                        '"');
}

/* Encodes one text per field, or NULL for null, in `bytes`. */
static inline void row_of(const Structure *structure, const char *const *texts, size_t count, Buffer *bytes,
                          Slice *values)
{
    g_autoptr(Error) error = NULL;
    bytes->size = 0;
    for (size_t i = 0; i < count; i++) {
        const Field *field = &structure_fields(structure)[i];
        if (texts[i] == NULL)
            value_put_null(field, bytes, &error);
        else
            value_from_text(field, slice_of_text(texts[i]), false, bytes, &error);
        assert_no_error(error);
    }
    Cursor cursor = cursor_of(buffer_slice(bytes));
    assert_true(row_split(structure, &cursor, values, NULL));
}

static inline const char *text_of(Buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return (const char *)buffer->data;
}
