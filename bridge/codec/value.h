/* The encoded value of one field, union index and all: made from text, taken apart, and negated.
 * Values are written in their shortest encoding. Errors give the cause, and leave the field to the caller. */
#pragma once

#include "codec/binary.h"
#include "codec/field.h"
#include "codec/token.h"

/* `text` is UTF-8, as row_value_put_text writes it. `round` is for a decimal with too many places. */
bool value_from_text(const Field *field, Slice text, bool round, Buffer *out, Error **error);
/* Also checks that the field takes this kind of JSON value. A date or time may be Avro's integer. */
bool value_from_token(const Field *field, const Token *token, bool round, Buffer *out, Error **error);
bool value_put_null(const Field *field, Buffer *out, Error **error);
/* Null if the field allows it; else zero, empty or the first symbol. */
void value_put_blank(const Field *field, Buffer *out);

/* The functions below take values that are known to be valid. */

void value_put_shortest(const Field *field, Slice value, Buffer *out);
/* For a summable field. Only the least int and the least long fail. */
bool value_negatable(const Field *field, Slice value, Error **error);
/* For a negatable value. Null and zero stay as they are. */
void value_put_negated(const Field *field, Slice value, Buffer *out);

/* Gives a cursor on what follows the union index, or false for null. */
static inline bool value_open(const Field *field, Slice value, Cursor *cursor)
{
    *cursor = cursor_of(value);
    if (field->value_branch != NO_BRANCH)
        return cursor_long(cursor) == field->value_branch;
    return field->type.form != FORM_NULL;
}

/* The content of a value that is not an int, long or enum. */
static inline Slice value_take_bytes(const ValueType *type, Cursor *cursor)
{
    bool counted = type->form == FORM_BYTES || type->form == FORM_STRING;
    return counted ? cursor_bytes(cursor) : cursor_fixed(cursor, cursor_left(cursor));
}

static inline Decimal value_take_decimal(const ValueType *type, Cursor *cursor)
{
    Decimal decimal = 0;
    decimal_from_bytes(value_take_bytes(type, cursor), &decimal);
    return decimal;
}

double value_take_real(const ValueType *type, Cursor *cursor);

/* The parts of a value, for those who write one: first the branch, then the content. */

static inline void value_put_branch(const Field *field, Buffer *out)
{
    if (field->value_branch != NO_BRANCH)
        buffer_append_byte(out, (uint8_t)(field->value_branch << 1));
}

void value_put_decimal(const ValueType *type, Decimal decimal, Buffer *out);
void value_put_real(const ValueType *type, double real, Buffer *out);
