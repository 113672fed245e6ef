#include "codec/row.h"

#include <math.h>

#include "base/calendar.h"
#include "codec/real.h"
#include "codec/scan.h"
#include "codec/text.h"
#include "codec/value.h"

bool row_split(const Structure *structure, Cursor *cursor, Slice *values, Error **error)
{
    return scan_values(structure_fields(structure), structure_field_count(structure), cursor, values, error);
}

bool row_value_null(const Structure *structure, size_t field, Slice value)
{
    Cursor cursor;
    return !value_open(&structure_fields(structure)[field], value, &cursor);
}

static void put_real(const ValueType *type, double real, Buffer *out)
{
    if (isfinite(real))
        out->size += real_write((char *)buffer_reserve(out, REAL_CHARS_MAX), real, type->form == FORM_FLOAT);
    else
        buffer_append_text(out, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
}

static inline void put_string(Slice text, bool json, Buffer *out)
{
    if (json)
        text_put_escaped(text, out);
    else
        buffer_append(out, text);
}

static void put_bytes(Slice bytes, bool json, Buffer *out)
{
    for (size_t i = 0; i < bytes.size; i++) {
        char character[6];
        int size = g_unichar_to_utf8(bytes.data[i], character);
        put_string(slice_of(character, (size_t)size), json, out);
    }
}

static void put_uuid(Slice bytes, Buffer *out)
{
    static const uint8_t digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            buffer_append_byte(out, '-');
        buffer_append_byte(out, digits[bytes.data[i] >> 4]);
        buffer_append_byte(out, digits[bytes.data[i] & 0xf]);
    }
}

static void put_duration(Slice bytes, Buffer *out)
{
    Period period = {0};
    memcpy(&period, bytes.data, bytes.size);
    calendar_put_period(period, out);
}

static inline void put_integer(const ValueType *type, int64_t integer, Buffer *out)
{
    if (type->meaning == MEANING_PLAIN)
        decimal_put_text(integer, 0, out);
    else if (type->meaning == MEANING_TIMESTAMP)
        calendar_put_timestamp(integer, type->places, type->local, out);
    else if (type->meaning == MEANING_DATE)
        calendar_put_date(integer, out);
    else
        calendar_put_time(integer, type->places, out);
}

static inline void put_binary(const ValueType *type, Cursor *cursor, bool json, Buffer *out)
{
    if (type->meaning == MEANING_DECIMAL)
        decimal_put_text(value_take_decimal(type, cursor), type->decimal.scale, out);
    else if (type->meaning == MEANING_UUID)
        put_uuid(value_take_bytes(type, cursor), out);
    else if (type->meaning == MEANING_DURATION)
        put_duration(value_take_bytes(type, cursor), out);
    else
        put_bytes(value_take_bytes(type, cursor), json, out);
}

static inline void put_content(const ValueType *type, Cursor *cursor, bool json, Buffer *out)
{
    if (type->form == FORM_STRING)
        put_string(cursor_bytes(cursor), json, out);
    else if (type->form == FORM_INT || type->form == FORM_LONG)
        put_integer(type, cursor_long(cursor), out);
    else if (type->form == FORM_BYTES || type->form == FORM_FIXED)
        put_binary(type, cursor, json, out);
    else if (type->form == FORM_ENUM)
        buffer_append(out, type->symbols[cursor_long(cursor)]);
    else if (type->form == FORM_BOOLEAN)
        buffer_append_text(out, cursor_long(cursor) != 0 ? "true" : "false");
    else
        put_real(type, value_take_real(type, cursor), out);
}

void row_put_content(const ValueType *type, Cursor *cursor, Buffer *out)
{
    put_content(type, cursor, false, out);
}

bool row_content_quoted(const ValueType *type, Cursor cursor)
{
    if (type->form == FORM_FLOAT || type->form == FORM_DOUBLE)
        return !isfinite(value_take_real(type, &cursor));
    bool bare = type->form == FORM_INT || type->form == FORM_LONG || type->form == FORM_BOOLEAN;
    return !bare || type->meaning != MEANING_PLAIN;
}

static void put_json(const Field *field, Slice value, Buffer *out)
{
    Cursor cursor;
    if (!value_open(field, value, &cursor)) {
        buffer_append_text(out, "null");
        return;
    }
    bool quoted = row_content_quoted(&field->type, cursor);
    if (quoted)
        buffer_append_byte(out, '"');
    put_content(&field->type, &cursor, true, out);
    if (quoted)
        buffer_append_byte(out, '"');
}

void row_value_put_text(const Structure *structure, size_t field, Slice value, Buffer *out)
{
    const Field *plan = &structure_fields(structure)[field];
    Cursor cursor;
    if (value_open(plan, value, &cursor))
        put_content(&plan->type, &cursor, false, out);
}

void row_value_put_json(const Structure *structure, size_t field, Slice value, Buffer *out)
{
    put_json(&structure_fields(structure)[field], value, out);
}

void row_put_json_members(const Structure *structure, const Slice *values, Buffer *out)
{
    const Field *fields = structure_fields(structure);
    for (size_t i = 0, count = structure_field_count(structure); i < count; i++) {
        Slice name = fields[i].name;
        uint8_t *at = buffer_reserve(out, name.size + 4);
        if (i > 0)
            *at++ = ',';
        *at++ = '"';
        at = mempcpy(at, name.data, name.size);
        *at++ = '"';
        *at++ = ':';
        out->size = (size_t)(at - out->data);
        put_json(&fields[i], values[i], out);
    }
}
