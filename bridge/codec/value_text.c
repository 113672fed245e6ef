/* Text and JSON values to Avro. */
#include "codec/value.h"

#include <math.h>

#include "base/calendar.h"
#include "codec/real.h"
#include "codec/text.h"

enum {
    LONG_DIGITS = 19,
};

/* The text that is being converted, for the messages. */
typedef struct {
    Slice text;
    bool quoted;
} Source;

/* The message is the text and then `problem`, in which {NAME} may stand for the fact. */
G_GNUC_NO_INLINE static bool refuse_with(const Source *source, const char *code, const char *problem,
                                         Fact fact, Error **error)
{
    g_autofree char *excerpt = text_excerpt(source->text);
    g_autofree char *wording = g_strconcat(source->quoted ? "\"{value}\" " : "{value} ", problem, NULL);
    return error_raise(error, ERROR_FAILED, code, wording, fact_text("value", excerpt), fact);
}

static bool refuse(const Source *source, const char *code, const char *problem, Error **error)
{
    return refuse_with(source, code, problem, (Fact){0}, error);
}

static bool refuse_size(const Source *source, size_t size, size_t wanted, Error **error)
{
    g_autofree char *excerpt = text_excerpt(source->text);
    return error_raise(error, ERROR_FAILED, "not_bytes", "\"{value}\" has {bytes} bytes, not {size}",
                       fact_text("value", excerpt), fact_number("bytes", (int64_t)size),
                       fact_number("size", (int64_t)wanted));
}

static bool spells(Slice text, const char *word)
{
    return slice_equal(text, slice_of_text(word));
}

static bool put_integer(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    Decimal value = 0;
    DecimalResult result =
        decimal_parse(source->text, (DecimalType){.precision = LONG_DIGITS}, false, &value);
    if (result == DECIMAL_MALFORMED || result == DECIMAL_TOO_FINE)
        return refuse(source, "not_an_integer", "is not an integer", error);
    if (result == DECIMAL_TOO_LARGE || value < type->least || value > type->most)
        return refuse_with(source, "out_of_range", "is out of range for {type}",
                           fact_text("type", type->name), error);
    binary_put_long(out, (int64_t)value);
    return true;
}

static bool put_decimal(const ValueType *type, const Source *source, bool round, Buffer *out, Error **error)
{
    Decimal value = 0;
    DecimalResult result = decimal_parse(source->text, type->decimal, round, &value);
    if (G_LIKELY(result == DECIMAL_OK)) {
        value_put_decimal(type, value, out);
        return true;
    }
    Source number = {.text = source->text};
    if (result == DECIMAL_MALFORMED)
        return refuse(source, "not_a_decimal", "is not a decimal number", error);
    if (result == DECIMAL_TOO_LARGE)
        return refuse_with(&number, "too_many_digits",
                           "has more than {limit} digits before the decimal point",
                           fact_number("limit", type->decimal.precision - type->decimal.scale), error);
    refuse_with(&number, "too_many_places", "has more than {limit} decimal places",
                fact_number("limit", type->decimal.scale), error);
    return error_hint(error, "to round it, list the field under the datasource's `round`");
}

static bool put_real(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    Slice text = source->text;
    bool numeral = decimal_well_formed(text);
    if (!numeral && !spells(text, "NaN") && !spells(text, "Infinity") && !spells(text, "-Infinity"))
        return refuse(source, "not_a_number", "is not a number", error);
    double real = real_read((const char *)text.data, text.size);
    if (numeral && isinf(type->form == FORM_FLOAT ? (float)real : real))
        return refuse_with(source, "out_of_range", "is out of range for {type}",
                           fact_text("type", type->name), error);
    value_put_real(type, real, out);
    return true;
}

static bool put_boolean(const Source *source, Buffer *out, Error **error)
{
    bool truth = spells(source->text, "true");
    if (!truth && !spells(source->text, "false"))
        return refuse(source, "not_a_boolean", "is not true or false", error);
    buffer_append_byte(out, truth);
    return true;
}

static int64_t find_symbol(const ValueType *type, Slice text)
{
    for (int64_t i = 0; i <= type->most; i++) {
        if (slice_equal(type->symbols[i], text))
            return i;
    }
    return -1;
}

static bool put_symbol(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    int64_t symbol = find_symbol(type, source->text);
    if (symbol < 0)
        return refuse(source, "not_a_symbol", "is not a symbol of the enum", error);
    binary_put_long(out, symbol);
    return true;
}

/* As in Avro's JSON, each character from U+0000 to U+00FF stands for a byte. */
static bool put_bytes(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    Slice text = source->text;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] > 0xc3)
            return refuse(source, "not_bytes", "is not bytes: it has a character above U+00FF", error);
        size += (text.data[i] & 0xc0) != 0x80;
    }
    if (type->form == FORM_BYTES)
        binary_put_long(out, (int64_t)size);
    else if (size != type->size)
        return refuse_size(source, size, type->size, error);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        buffer_append_byte(out, byte < 0x80 ? byte : (uint8_t)(byte << 6 | (text.data[++i] & 0x3f)));
    }
    return true;
}

static bool put_uuid(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    const char *text = (const char *)source->text.data;
    if (!text_is_uuid(source->text))
        return refuse(source, "not_a_uuid", "is not a UUID", error);
    if (type->form == FORM_STRING) {
        binary_put_bytes(out, source->text);
        return true;
    }
    for (size_t i = 0; i < source->text.size; i += 2) {
        i += text[i] == '-';
        buffer_append_byte(out,
                           (uint8_t)(g_ascii_xdigit_value(text[i]) * 16 + g_ascii_xdigit_value(text[i + 1])));
    }
    return true;
}

static bool refuse_calendar(const ValueType *type, const Source *source, CalendarResult result, Error **error)
{
    static const char *const shapes[] = {
        [MEANING_DATE] = "date like 2010-12-01",
        [MEANING_TIME] = "time like 08:26:00",
        [MEANING_TIMESTAMP] = "timestamp like 2010-12-01T08:26:00Z",
        [MEANING_DURATION] = "duration like P1M2DT3.5S",
    };
    if (result == CALENDAR_MALFORMED)
        return refuse_with(source, "invalid_time", "is not a valid {shape}",
                           fact_text("shape", shapes[type->meaning]), error);
    if (result == CALENDAR_TOO_FINE)
        return refuse_with(source, "time_too_fine", "has finer digits than {type} holds",
                           fact_text("type", type->name), error);
    if (result == CALENDAR_NOT_LOCAL)
        return refuse_with(source, "time_has_offset", "has an offset, which {type} cannot hold",
                           fact_text("type", type->name), error);
    return refuse_with(source, "out_of_range", "is out of range for {type}", fact_text("type", type->name),
                       error);
}

static bool put_moment(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    int64_t units = 0;
    CalendarResult result = CALENDAR_OK;
    if (type->meaning == MEANING_DATE)
        result = calendar_parse_date(source->text, &units);
    else if (type->meaning == MEANING_TIME)
        result = calendar_parse_time(source->text, type->places, &units);
    else
        result = calendar_parse_timestamp(source->text, type->places, type->local, &units);
    if (result != CALENDAR_OK)
        return refuse_calendar(type, source, result, error);
    binary_put_long(out, units);
    return true;
}

static bool put_duration(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    Period period;
    G_STATIC_ASSERT(sizeof period == DURATION_BYTES);
    CalendarResult result = calendar_parse_period(source->text, &period);
    if (result != CALENDAR_OK)
        return refuse_calendar(type, source, result, error);
    buffer_append(out, slice_of(&period, sizeof period));
    return true;
}

static inline bool put_plain(const ValueType *type, const Source *source, Buffer *out, Error **error)
{
    switch (type->form) {
    case FORM_STRING:
        binary_put_bytes(out, source->text);
        return true;
    case FORM_INT:
    case FORM_LONG:
        return put_integer(type, source, out, error);
    case FORM_FLOAT:
    case FORM_DOUBLE:
        return put_real(type, source, out, error);
    case FORM_BOOLEAN:
        return put_boolean(source, out, error);
    case FORM_ENUM:
        return put_symbol(type, source, out, error);
    case FORM_NULL:
        return refuse(source, "wrong_type", "is not null", error);
    default:
        return put_bytes(type, source, out, error);
    }
}

static inline bool put_value(const Field *field, const Source *source, bool round, Buffer *out, Error **error)
{
    const ValueType *type = &field->type;
    value_put_branch(field, out);
    switch (type->meaning) {
    case MEANING_PLAIN:
        return put_plain(type, source, out, error);
    case MEANING_DECIMAL:
        return put_decimal(type, source, round, out, error);
    case MEANING_UUID:
        return put_uuid(type, source, out, error);
    case MEANING_DURATION:
        return put_duration(type, source, out, error);
    default:
        return source->quoted ? put_moment(type, source, out, error) : put_integer(type, source, out, error);
    }
}

bool value_from_text(const Field *field, Slice text, bool round, Buffer *out, Error **error)
{
    return put_value(field, &(Source){.text = text, .quoted = true}, round, out, error);
}

static inline bool takes(const ValueType *type, TokenKind kind)
{
    bool integer = type->form == FORM_INT || type->form == FORM_LONG;
    if (kind == TOKEN_STRING)
        return integer ? type->meaning != MEANING_PLAIN : type->form != FORM_BOOLEAN;
    if (kind == TOKEN_NUMBER)
        return integer || type->meaning == MEANING_DECIMAL || type->form == FORM_FLOAT ||
               type->form == FORM_DOUBLE;
    return kind == TOKEN_BOOLEAN && type->form == FORM_BOOLEAN;
}

static bool put_bytes_as_string(const Field *field, const Source *source, Buffer *out, Error **error)
{
    value_put_branch(field, out);
    size_t start = out->size;
    if (!put_bytes(&(ValueType){.form = FORM_BYTES}, source, out, error))
        return false;
    Cursor value = cursor_of(slice_of(out->data + start, out->size - start));
    return text_valid(cursor_bytes(&value)) ||
           error_raise(error, ERROR_FAILED, "invalid_utf8",
                       "the bytes are not valid UTF-8, so they are no string");
}

/* Avro's resolution, where it differs from reading the same text in JSON. */
G_GNUC_NO_INLINE static bool resolve(const Field *field, Written written, Source source, bool round,
                                     Buffer *out, Error **error)
{
    const ValueType *type = &field->type;
    bool plain = type->meaning == MEANING_PLAIN;
    if (written == WRITTEN_AS_STRING && plain && type->form == FORM_BYTES) {
        value_put_branch(field, out);
        binary_put_bytes(out, source.text);
        return true;
    }
    if (written == WRITTEN_AS_BYTES && plain && type->form == FORM_STRING)
        return put_bytes_as_string(field, &source, out, error);
    /* The bytes of a decimal that lacks its logical type could pass for digits. */
    if (written == WRITTEN_AS_BYTES && !(plain && (type->form == FORM_BYTES || type->form == FORM_FIXED)))
        return error_raise(error, ERROR_FAILED, "wrong_type",
                           "expected {type}, found bytes with no logical type",
                           fact_text("type", type->name));
    if (written == WRITTEN_AS_SYMBOL && type->fallback != NULL && find_symbol(type, source.text) < 0)
        source.text = *type->fallback;
    return put_value(field, &source, round, out, error);
}

/* Flattened, so that each parser is compiled for the constants that it is called with. */
__attribute__((flatten)) bool value_from_token(const Field *field, const Token *token, bool round,
                                               Buffer *out, Error **error)
{
    if (token->kind == TOKEN_NULL)
        return value_put_null(field, out, error);
    if (G_UNLIKELY(!takes(&field->type, token->kind)))
        return token_unexpected(token, field->type.name, error);
    Source source = {.text = token_text(token), .quoted = token->kind == TOKEN_STRING};
    return token->written == WRITTEN_AS_JSON ? put_value(field, &source, round, out, error)
                                             : resolve(field, token->written, source, round, out, error);
}
