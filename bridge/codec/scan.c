#include "codec/scan.h"

#include "codec/field_error.h"
#include "codec/text.h"
#include "codec/value.h"

#define HOT static inline __attribute__((always_inline))

typedef enum {
    FAULT_NONE,
    FAULT_BROKEN,
    FAULT_BRANCH,
    FAULT_BOOLEAN,
    FAULT_RANGE,
    FAULT_LENGTH,
    FAULT_UTF8,
    FAULT_UUID,
    FAULT_DECIMAL,
} Fault;

/* It never leaves the inlined functions, so that it can live in registers. */
typedef struct {
    Cursor cursor;
    int64_t number; /* the last one read */
    bool padded;
} Scan;

HOT bool read_number(Scan *scan)
{
    Cursor *cursor = &scan->cursor;
    if (G_LIKELY(cursor->at < cursor->end && *cursor->at < 0x80)) {
        int64_t bits = *cursor->at++;
        scan->number = (bits >> 1) ^ -(bits & 1);
        return true;
    }
    Cursor rest = {.at = cursor->at, .end = cursor->end};
    scan->number = cursor_long(&rest);
    if (G_UNLIKELY(rest.broken))
        return false;
    cursor->at = rest.at;
    scan->padded |= rest.at[-1] == 0;
    return true;
}

HOT Fault check_decimal(const ValueType *type, Slice bytes, Scan *scan)
{
    Decimal value = 0;
    if (!decimal_from_bytes(bytes, &value) || value >= type->bound || value <= -type->bound)
        return FAULT_DECIMAL;
    if (type->form == FORM_BYTES && bytes.size > 1)
        scan->padded |= bytes.data[0] == (bytes.data[1] < 0x80 ? 0x00 : 0xff);
    return FAULT_NONE;
}

HOT Fault scan_bytes(const ValueType *type, size_t size, Scan *scan)
{
    if (G_UNLIKELY(size > cursor_left(&scan->cursor)))
        return type->size > 0 ? FAULT_BROKEN : FAULT_LENGTH;
    Slice bytes = slice_of(scan->cursor.at, size);
    scan->cursor.at += size;
    if (type->form != FORM_STRING)
        return type->meaning == MEANING_DECIMAL ? check_decimal(type, bytes, scan) : FAULT_NONE;
    if (type->meaning == MEANING_UUID)
        return text_is_uuid(bytes) ? FAULT_NONE : FAULT_UUID;
    return text_valid(bytes) ? FAULT_NONE : FAULT_UTF8;
}

HOT Fault scan_type(const ValueType *type, Scan *scan)
{
    if (type->form == FORM_STRING || type->form == FORM_BYTES)
        return read_number(scan) ? scan_bytes(type, (size_t)scan->number, scan) : FAULT_BROKEN;
    if (type->form == FORM_INT || type->form == FORM_LONG || type->form == FORM_ENUM) {
        if (!read_number(scan))
            return FAULT_BROKEN;
        return scan->number >= type->least && scan->number <= type->most ? FAULT_NONE : FAULT_RANGE;
    }
    if (type->form != FORM_BOOLEAN)
        return type->form == FORM_NULL ? FAULT_NONE : scan_bytes(type, type->size, scan);
    if (scan->cursor.at == scan->cursor.end)
        return FAULT_BROKEN;
    scan->number = *scan->cursor.at++;
    return scan->number <= 1 ? FAULT_NONE : FAULT_BOOLEAN;
}

HOT Fault scan_value(const Field *field, Scan *scan)
{
    if (field->value_branch != NO_BRANCH) {
        if (!read_number(scan))
            return FAULT_BROKEN;
        if (scan->number != field->value_branch)
            return scan->number == field->null_branch && scan->number >= 0 ? FAULT_NONE : FAULT_BRANCH;
    }
    return scan_type(&field->type, scan);
}

static bool explain(Fault fault, const ValueType *type, long long number, Error **error)
{
    switch (fault) {
    case FAULT_BRANCH:
        return error_raise(error, ERROR_FAILED, "malformed_avro", "the union has no branch {branch}",
                           fact_number("branch", number));
    case FAULT_BOOLEAN:
        return error_raise(error, ERROR_FAILED, "not_a_boolean", "the byte {value} is not a boolean",
                           fact_number("value", number));
    case FAULT_RANGE:
        return error_raise(error, ERROR_FAILED, "out_of_range", "{value} is out of range for {type}",
                           fact_number("value", number), fact_text("type", type->name));
    case FAULT_LENGTH:
        return error_raise(
            error, ERROR_FAILED, "malformed_avro", "the length {length} {problem}",
            fact_number("length", number),
            fact_text("problem", number < 0 ? "is negative" : "goes past the end of the data"));
    case FAULT_UTF8:
        return error_raise(error, ERROR_FAILED, "invalid_utf8", "the text is not valid UTF-8");
    case FAULT_UUID:
        return error_raise(error, ERROR_FAILED, "not_a_uuid", "the text is not a UUID");
    case FAULT_DECIMAL:
        return error_raise(error, ERROR_FAILED, "not_a_decimal",
                           "the bytes are not a decimal of at most {limit} digits",
                           fact_number("limit", type->decimal.precision));
    default:
        return error_raise(error, ERROR_FAILED, "malformed_avro", "the data is cut short or malformed");
    }
}

static bool scan_all(const Field *fields, size_t count, Cursor *cursor, Slice *values, bool *padded,
                     Error **error)
{
    Scan scan = {.cursor = *cursor};
    for (size_t i = 0; i < count; i++) {
        const uint8_t *start = scan.cursor.at;
        Fault fault = scan_value(&fields[i], &scan);
        if (G_UNLIKELY(fault != FAULT_NONE)) {
            cursor_break(cursor);
            explain(fault, &fields[i].type, scan.number, error);
            error_in_field(error, fields[i].name);
            return false;
        }
        values[i] = slice_of(start, (size_t)(scan.cursor.at - start));
    }
    cursor->at = scan.cursor.at;
    *padded = scan.padded;
    return true;
}

bool scan_values(const Field *fields, size_t count, Cursor *cursor, Slice *values, Error **error)
{
    bool padded = false;
    return scan_all(fields, count, cursor, values, &padded, error);
}

bool scan_shortest(const Field *fields, size_t count, Cursor *cursor, Slice *values, Buffer *scratch,
                   Error **error)
{
    bool padded = false;
    if (!scan_all(fields, count, cursor, values, &padded, error))
        return false;
    if (G_LIKELY(!padded))
        return true;
    scratch->size = 0;
    for (size_t i = 0; i < count; i++)
        value_put_shortest(&fields[i], values[i], scratch);
    Cursor rewritten = cursor_of(buffer_slice(scratch));
    return scan_values(fields, count, &rewritten, values, error);
}

bool scan_content(const ValueType *type, Cursor *cursor, Error **error)
{
    Scan scan = {.cursor = *cursor};
    Fault fault = scan_type(type, &scan);
    cursor->at = scan.cursor.at;
    return G_LIKELY(fault == FAULT_NONE) || explain(fault, type, scan.number, error);
}

bool scan_end(const Cursor *cursor, Error **error)
{
    size_t left = cursor_left(cursor);
    return left == 0 || error_raise(error, ERROR_FAILED, "malformed_avro",
                                    left == 1 ? "{bytes} byte is left over after the posting"
                                              : "{bytes} bytes are left over after the posting",
                                    fact_number("bytes", (int64_t)left));
}
