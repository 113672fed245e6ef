#include "posting/debezium_value.h"

#include "base/limits.h"
#include "codec/text.h"
#include "posting/mapper.h"

#define UNAVAILABLE_BASE64 "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
#define UNAVAILABLE_UUID "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
#define UNAVAILABLE_HSTORE "{\"" UNAVAILABLE_VALUE "\":\"" UNAVAILABLE_VALUE "\"}"

enum {
    NUMBER_BITS_MAX = 120
};

void translation_release(Translation *translation)
{
    buffer_release(&translation->text);
    buffer_release(&translation->bytes);
}

static bool is_unavailable_text(const Token *token)
{
    return token->kind == TOKEN_STRING && token->size >= strlen(UNAVAILABLE_VALUE) &&
           (token_spells(token, UNAVAILABLE_VALUE) || token_spells(token, UNAVAILABLE_BASE64) ||
            token_spells(token, UNAVAILABLE_HSTORE));
}

bool debezium_is_unavailable(const Token *token)
{
    if (token->kind == TOKEN_OBJECT)
        return token->size == 2 && is_unavailable_text(token + 1);
    if (token->kind != TOKEN_ARRAY)
        return is_unavailable_text(token);
    if (token->size == 1)
        return is_unavailable_text(token + 1) || token_spells(token + 1, UNAVAILABLE_UUID);
    /* An array of numbers has the text's bytes. */
    bool same = token->size == strlen(UNAVAILABLE_VALUE);
    for (size_t i = 0; same && i < token->size; i++) {
        int64_t byte = 0;
        same = token_integer(token + 1 + i, &byte) && byte == UNAVAILABLE_VALUE[i];
    }
    return same;
}

static const Token *finish(Translation *out, TokenKind kind)
{
    buffer_reserve(&out->text, 0);
    out->token = (Token){out->text.data, (uint32_t)out->text.size, .kind = kind};
    return &out->token;
}

static const Token *respell(Translation *out, Slice text, TokenKind kind)
{
    out->token = (Token){text.data, (uint32_t)text.size, .kind = kind};
    return &out->token;
}

static const Token *refuse(const Token *token, const char *code, const char *problem, Error **error)
{
    g_autofree char *excerpt = text_excerpt(token_text(token));
    g_autofree char *wording = g_strconcat("\"{value}\" ", problem, NULL);
    error_raise(error, ERROR_FAILED, code, wording, fact_text("value", excerpt));
    return NULL;
}

/* GLib's decoder skips what it does not know. */
static bool is_base64(Slice text)
{
    size_t end = text.size;
    while (end > 0 && text.size - end < 2 && text.data[end - 1] == '=')
        end--;
    for (size_t i = 0; i < end; i++) {
        if (!g_ascii_isalnum(text.data[i]) && text.data[i] != '+' && text.data[i] != '/')
            return false;
    }
    return text.size % 4 == 0;
}

static bool take_bytes(const Reading *reading, const Token *token, Buffer *bytes, Error **error)
{
    if (token->kind != TOKEN_STRING)
        return token_unexpected(token, "bytes", error);
    uint8_t *at = buffer_reserve(bytes, token->size + 3);
    if (!reading->base64) {
        for (const uint8_t *text = token->text; text < token->text + token->size; text++)
            at[bytes->size++] = *text < 0xc0 ? *text : (text++, (uint8_t)(text[-1] << 6 | (*text & 0x3f)));
        return true;
    }
    if (!is_base64(token_text(token)))
        return refuse(token, "not_base64", "is not base64", error) != NULL;
    bytes->size = g_base64_decode_step((const char *)token->text, token->size, at, &(int){0}, &(guint){0});
    return true;
}

static const Token *decimal_of(const Reading *reading, const Token *token, int64_t scale, Translation *out,
                               Error **error)
{
    Decimal unscaled = 0;
    if (!take_bytes(reading, token, &out->bytes, error))
        return NULL;
    if (!decimal_from_bytes(buffer_slice(&out->bytes), &unscaled))
        return refuse(token, "not_a_decimal",
                      "is not a decimal of up to " G_STRINGIFY(DECIMAL_DIGITS_MAX) " digits", error);
    bool ordinary = scale >= 0 && scale <= DECIMAL_DIGITS_MAX;
    decimal_put_text(unscaled, ordinary ? (int)scale : 0, &out->text);
    if (!ordinary)
        buffer_printf(&out->text, "e%" G_GINT64_FORMAT, -scale);
    return finish(out, TOKEN_NUMBER);
}

/* A VariableScaleDecimal is known by its members, so it needs no schema. */
static bool has_own_scale(const Token *token, int64_t *scale)
{
    return token->size == 4 && token_member(token, "value") != NULL &&
           token_integer(token_member(token, "scale"), scale) && *scale == (int32_t)*scale;
}

/* Its bytes are little-endian, and those at the end that are zero are left out. */
static const Token *bits_as_number(const Reading *reading, const Token *token, Translation *out,
                                   Error **error)
{
    if (!take_bytes(reading, token, &out->bytes, error))
        return NULL;
    if (out->bytes.size * 8 > NUMBER_BITS_MAX)
        return refuse(token, "out_of_range", "has too many bits for a number", error);
    Decimal number = 0;
    for (size_t i = out->bytes.size; i > 0; i--)
        number = number << 8 | out->bytes.data[i - 1];
    decimal_put_text(number, 0, &out->text);
    return finish(out, TOKEN_NUMBER);
}

static const Token *bits_as_text(const Reading *reading, const Token *token, Translation *out, Error **error)
{
    if (!take_bytes(reading, token, &out->bytes, error))
        return NULL;
    /* A column of unlimited length claims the largest int. */
    int length = reading->column.digits;
    size_t count = length > 0 && length <= ROW_BYTES_MAX ? (size_t)length : out->bytes.size * 8;
    while (count-- > 0)
        buffer_append_byte(
            &out->text, '0' + (count / 8 < out->bytes.size && out->bytes.data[count / 8] >> count % 8 & 1));
    return finish(out, TOKEN_STRING);
}

static const char *special_number(const Token *token)
{
    static const char *const spellings[][2] = {
        {"NaN", "NAN"}, {"Infinity", "POSITIVE_INFINITY"}, {"-Infinity", "NEGATIVE_INFINITY"}};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (token_spells(token, spellings[i][0]) || token_spells(token, spellings[i][1]))
            return spellings[i][0];
    }
    return NULL;
}

static const Token *string_as_number(const Reading *reading, const Token *token, Translation *out,
                                     Error **error)
{
    const ValueType *type = reading->type;
    bool real = type != NULL && (type->form == FORM_FLOAT || type->form == FORM_DOUBLE);
    /* Base64 has no point. */
    bool textual = reading->column.kind == COLUMN_PLAIN || reading->decimals == DECIMALS_STRING ||
                   (reading->decimals == DECIMALS_UNSAID && memchr(token->text, '.', token->size) != NULL);
    if ((real || textual) && special_number(token) != NULL)
        return respell(out, slice_of_text(special_number(token)), TOKEN_STRING);
    if (textual)
        return respell(out, token_text(token), TOKEN_NUMBER);
    if (reading->decimals == DECIMALS_UNSAID)
        return refuse(token, "unknown_decimal_encoding",
                      "may be a decimal's text or its bytes, and the message has no schema; set the "
                      "application's `decimals` to base64 or string",
                      error);
    if (type == NULL || real)
        return refuse(token, "unknown_scale",
                      "is a decimal of unknown scale, since the message has no schema; give the column a "
                      "decimal field with its own scale",
                      error);
    return decimal_of(reading, token, type->meaning == MEANING_DECIMAL ? type->decimal.scale : 0, out, error);
}

static const Token *as_number(const Reading *reading, const Token *token, Translation *out, Error **error)
{
    int64_t scale = 0;
    if (token->kind == TOKEN_OBJECT && has_own_scale(token, &scale))
        return decimal_of(reading, token_member(token, "value"), scale, out, error);
    if (token->kind == TOKEN_BOOLEAN)
        return respell(out, slice_of_text(token_spells(token, "true") ? "1" : "0"), TOKEN_NUMBER);
    if (token->kind != TOKEN_STRING)
        return token;
    switch (reading->column.kind) {
    case COLUMN_DECIMAL:
        return decimal_of(reading, token, reading->column.digits, out, error);
    case COLUMN_BITS:
        return bits_as_number(reading, token, out, error);
    case COLUMN_PLAIN:
    case COLUMN_UNSAID:
        return string_as_number(reading, token, out, error);
    default:
        return refuse(token, "not_a_number", "is no number, by the message's schema", error);
    }
}

static const Token *as_time(const Reading *reading, const Token *token, Translation *out, Error **error)
{
    return debezium_put_time(reading, token, &out->text, error) ? finish(out, TOKEN_STRING) : NULL;
}

static const Token *as_bytes(const Reading *reading, const Token *token, Translation *out, Error **error)
{
    ColumnKind kind = reading->column.kind;
    if (token->kind == TOKEN_STRING && kind != COLUMN_BYTES && kind != COLUMN_BITS && kind != COLUMN_UNSAID)
        return refuse(token, "not_bytes",
                      "is not bytes, by the message's schema; use `binary.handling.mode=bytes`", error);
    if (!take_bytes(reading, token, &out->bytes, error))
        return NULL;
    while (kind == COLUMN_BITS && out->bytes.size < reading->type->size)
        buffer_append_byte(&out->bytes, 0);
    for (size_t i = 0; i < out->bytes.size; i++)
        out->text.size +=
            (size_t)g_unichar_to_utf8(out->bytes.data[i], (char *)buffer_reserve(&out->text, 2));
    return finish(out, TOKEN_STRING);
}

/* MySQL has no type for a UUID, and keeps one as BINARY(16). */
static const Token *as_uuid(const Reading *reading, const Token *token, Translation *out)
{
    if (reading->column.kind == COLUMN_PLAIN || !take_bytes(reading, token, &out->bytes, NULL) ||
        out->bytes.size != UUID_BYTES)
        return token;
    for (size_t i = 0; i < UUID_BYTES; i++)
        buffer_printf(&out->text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", out->bytes.data[i]);
    return finish(out, TOKEN_STRING);
}

static const Token *as_text(const Reading *reading, const Token *token, Translation *out, Error **error)
{
    ColumnKind kind = reading->column.kind;
    if (kind == COLUMN_DECIMAL || (token->kind == TOKEN_OBJECT && has_own_scale(token, &(int64_t){0}))) {
        token = as_number(reading, token, out, error);
        return token != NULL && token->kind == TOKEN_NUMBER ? respell(out, token_text(token), TOKEN_STRING)
                                                            : token;
    }
    if (token->kind >= TOKEN_ARRAY) {
        token_put_json(token, &out->text);
        return finish(out, TOKEN_STRING);
    }
    if (kind >= COLUMN_DATE)
        return as_time(reading, token, out, error);
    if (kind == COLUMN_BITS)
        return bits_as_text(reading, token, out, error);
    if (kind != COLUMN_BYTES || reading->base64)
        return respell(out, token_text(token), TOKEN_STRING);
    if (!take_bytes(reading, token, &out->bytes, error))
        return NULL;
    g_autofree char *base64 = g_base64_encode(out->bytes.data, out->bytes.size);
    buffer_append_text(&out->text, base64);
    return finish(out, TOKEN_STRING);
}

/* MySQL's BOOLEAN is a TINYINT. */
static const Token *as_boolean(const Token *token, Translation *out)
{
    int64_t number = 0;
    if (!token_integer(token, &number) || number < 0 || number > 1)
        return token;
    return respell(out, slice_of_text(number ? "true" : "false"), TOKEN_BOOLEAN);
}

const Token *debezium_translate(const Reading *reading, const Token *token, Translation *out, Error **error)
{
    scratch_clear(&out->text);
    scratch_clear(&out->bytes);
    const ValueType *type = reading->type;
    if (reading->factor || type->meaning == MEANING_DECIMAL)
        return as_number(reading, token, out, error);
    if (type->meaning == MEANING_UUID)
        return as_uuid(reading, token, out);
    if (type->meaning != MEANING_PLAIN)
        return as_time(reading, token, out, error);
    switch (type->form) {
    case FORM_STRING:
    case FORM_ENUM:
        return as_text(reading, token, out, error);
    case FORM_BYTES:
    case FORM_FIXED:
        return as_bytes(reading, token, out, error);
    case FORM_BOOLEAN:
        return as_boolean(token, out);
    default:
        return as_number(reading, token, out, error);
    }
}
