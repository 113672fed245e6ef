#include "codec/value.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* as Avro's floats are */

static bool is_integer(const ValueType *type)
{
    return type->form == FORM_INT || type->form == FORM_LONG || type->form == FORM_ENUM;
}

double value_take_real(const ValueType *type, Cursor *cursor)
{
    union {
        float narrow;
        double wide;
    } real = {.wide = 0};
    Slice bytes = cursor_fixed(cursor, type->size);
    memcpy(&real, bytes.data, bytes.size);
    return type->form == FORM_FLOAT ? real.narrow : real.wide;
}

void value_put_real(const ValueType *type, double real, Buffer *out)
{
    float narrow = (float)real;
    buffer_append(out,
                  type->form == FORM_FLOAT ? slice_of(&narrow, sizeof narrow) : slice_of(&real, sizeof real));
}

void value_put_decimal(const ValueType *type, Decimal decimal, Buffer *out)
{
    size_t size = type->size;
    if (type->form == FORM_BYTES) {
        size = decimal_size(decimal);
        binary_put_long(out, (int64_t)size);
    }
    decimal_put_bytes(decimal, size, out);
}

bool value_put_null(const Field *field, Buffer *out, Error **error)
{
    if (field->null_branch != NO_BRANCH)
        binary_put_long(out, field->null_branch);
    else if (field->type.form != FORM_NULL)
        return error_raise(error, ERROR_FAILED, "null_value", "is null, but the field is not nullable");
    return true;
}

void value_put_blank(const Field *field, Buffer *out)
{
    const ValueType *type = &field->type;
    if (value_put_null(field, out, NULL))
        return;
    value_put_branch(field, out);
    if (type->meaning == MEANING_DECIMAL)
        value_put_decimal(type, 0, out);
    else if (type->meaning == MEANING_UUID && type->form == FORM_STRING)
        binary_put_bytes(out, slice_of_text("00000000-0000-0000-0000-000000000000"));
    else
        decimal_put_bytes(0, MAX(type->size, 1), out);
}

void value_put_shortest(const Field *field, Slice value, Buffer *out)
{
    const ValueType *type = &field->type;
    Cursor cursor;
    if (!value_open(field, value, &cursor)) {
        value_put_null(field, out, NULL);
        return;
    }
    value_put_branch(field, out);
    if (type->meaning == MEANING_DECIMAL)
        value_put_decimal(type, value_take_decimal(type, &cursor), out);
    else if (is_integer(type))
        binary_put_long(out, cursor_long(&cursor));
    else if (type->form == FORM_BYTES || type->form == FORM_STRING)
        binary_put_bytes(out, cursor_bytes(&cursor));
    else
        buffer_append(out, value_take_bytes(type, &cursor));
}

bool value_negatable(const Field *field, Slice value, Error **error)
{
    const ValueType *type = &field->type;
    Cursor cursor;
    if (!is_integer(type) || !value_open(field, value, &cursor) || cursor_long(&cursor) != type->least)
        return true;
    return error_raise(error, ERROR_FAILED, "cannot_negate",
                       "the key figure {value} cannot be negated as {type}",
                       fact_number("value", type->least), fact_text("type", type->name));
}

void value_put_negated(const Field *field, Slice value, Buffer *out)
{
    const ValueType *type = &field->type;
    Cursor cursor;
    if (!value_open(field, value, &cursor)) {
        buffer_append(out, value);
        return;
    }
    value_put_branch(field, out);
    if (type->meaning == MEANING_DECIMAL)
        value_put_decimal(type, -value_take_decimal(type, &cursor), out);
    else if (is_integer(type))
        binary_put_long(out, -cursor_long(&cursor));
    else
        value_put_real(type, 0.0 - value_take_real(type, &cursor), out);
}
