#include "codec/token.h"

#include "base/decimal.h"
#include "codec/field_error.h"
#include "codec/text.h"

const Token *token_parse(Tokenizer *tokenizer, Slice json, Error **error)
{
    json = text_without_bom(json);
    const char *fault = NULL;
    const Token *object = tokenizer_read(tokenizer, json.data, json.size, &fault);
    if (object == NULL)
        error_raise(error, ERROR_FAILED, "invalid_json", "invalid JSON: {problem}",
                    fact_text("problem", fault));
    return object;
}

bool token_unexpected(const Token *token, const char *wanted, Error **error)
{
    if (token->kind >= TOKEN_ARRAY)
        return error_raise(error, ERROR_FAILED, "wrong_type", "expected {type}, found an {found}",
                           fact_text("type", wanted),
                           fact_text("found", token->kind == TOKEN_ARRAY ? "array" : "object"));
    g_autofree char *excerpt = text_excerpt(token_text(token));
    if (token->kind == TOKEN_STRING)
        return error_raise(error, ERROR_FAILED, "wrong_type", "expected {type}, found the string \"{value}\"",
                           fact_text("type", wanted), fact_text("value", excerpt));
    return error_raise(error, ERROR_FAILED, "wrong_type", "expected {type}, found {value}",
                       fact_text("type", wanted), fact_text("value", excerpt));
}

const Token *token_member(const Token *object, const char *name)
{
    if (object == NULL || object->kind != TOKEN_OBJECT)
        return NULL;
    Slice wanted = slice_of_text(name);
    for (const Token *member = object + 1; member < token_next(object); member = token_next(member + 1)) {
        if (slice_equal(token_text(member), wanted))
            return member + 1;
    }
    return NULL;
}

static bool is_integer(const Token *token)
{
    if (token->kind != TOKEN_NUMBER)
        return false;
    for (size_t i = token->text[0] == '-'; i < token->size; i++)
        if (!g_ascii_isdigit(token->text[i]))
            return false;
    return true;
}

bool token_identifier(const Token *token, const char *name, Slice *text, Error **error)
{
    *text = (Slice){0};
    if (token_is_absent(token))
        return true;
    if (token->kind != TOKEN_STRING && !is_integer(token)) {
        token_unexpected(token, "a string or an integer", error);
        return error_in_field(error, slice_of_text(name));
    }
    *text = token_text(token);
    return true;
}

bool token_integer(const Token *token, int64_t *value)
{
    Decimal number = 0;
    if (token == NULL || !is_integer(token) ||
        decimal_parse(token_text(token), (DecimalType){.precision = 19}, false, &number) != DECIMAL_OK ||
        number != (int64_t)number)
        return false;
    *value = (int64_t)number;
    return true;
}

void token_put_json(const Token *token, Buffer *out) // NOLINT(misc-no-recursion): NESTING_MAX bounds it
{
    if (token->kind == TOKEN_STRING) {
        buffer_append_byte(out, '"');
        text_put_escaped(token_text(token), out);
        buffer_append_byte(out, '"');
        return;
    }
    if (token->kind < TOKEN_ARRAY) {
        buffer_append(out, token->kind == TOKEN_NULL ? slice_of_text("null") : token_text(token));
        return;
    }
    bool object = token->kind == TOKEN_OBJECT;
    buffer_append_byte(out, object ? '{' : '[');
    size_t count = 0;
    for (const Token *inner = token + 1; inner < token_next(token); inner = token_next(inner), count++) {
        if (count > 0)
            buffer_append_byte(out, object && count % 2 == 1 ? ':' : ',');
        token_put_json(inner, out);
    }
    buffer_append_byte(out, object ? '}' : ']');
}
