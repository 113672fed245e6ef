#include "codec/token.h"

#include "codec/text.h"

const Token *token_parse(Tokenizer *tokenizer, Slice json, Error **error)
{
    json = text_without_bom(json);
    const char *fault = NULL;
    const Token *object = tokenizer_read(tokenizer, json.data, json.size, &fault);
    if (object == NULL)
        error_set(error, ERROR_FAILED, "invalid JSON: %s", fault);
    return object;
}

bool token_unexpected(const Token *token, const char *wanted, Error **error)
{
    if (token->kind >= TOKEN_ARRAY)
        return error_set(error, ERROR_FAILED, "expected %s, found an %s", wanted,
                         token->kind == TOKEN_ARRAY ? "array" : "object");
    g_autofree char *excerpt = text_excerpt(token_text(token));
    if (token->kind == TOKEN_STRING)
        return error_set(error, ERROR_FAILED, "expected %s, found the string \"%s\"", wanted, excerpt);
    return error_set(error, ERROR_FAILED, "expected %s, found %s", wanted, excerpt);
}
