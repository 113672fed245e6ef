#include "model/row_name.h"

#include "codec/field.h"
#include "codec/row.h"

static void drop_trailing_zeros(Buffer *out)
{
    while (out->data[out->size - 1] == '0')
        out->size--;
    out->size -= out->data[out->size - 1] == '.';
}

static void escape_from(size_t start, Buffer *out)
{
    for (size_t at = start; at < out->size; at++) {
        if (out->data[at] != '/' && out->data[at] != '\\')
            continue;
        buffer_reserve(out, 1);
        memmove(out->data + at + 1, out->data + at, out->size++ - at);
        out->data[at++] = '\\';
    }
}

void row_name_put(const Datasource *datasource, const FieldList *fields, const Slice *values, Buffer *out)
{
    buffer_reserve(out, 0);
    for (size_t i = 0; i < fields->count; i++) {
        size_t field = fields->at[i];
        const ValueType *type = &structure_fields(datasource->structure)[field].type;
        buffer_append_text(out, i > 0 ? "/" : "");
        size_t start = out->size;
        if (row_value_null(datasource->structure, field, values[field])) {
            buffer_append_text(out, "\\N");
            continue;
        }
        row_value_put_text(datasource->structure, field, values[field], out);
        if (type->meaning == MEANING_DECIMAL && type->decimal.scale > 0)
            drop_trailing_zeros(out);
        if (fields->count > 1)
            escape_from(start, out);
    }
}
