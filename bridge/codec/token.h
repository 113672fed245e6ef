/* Walking the tokens of a JSON object. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "codec/tokenizer.h"

/* The object's token, good until the tokenizer's next use. `json` may have a byte-order mark. */
const Token *token_parse(Tokenizer *tokenizer, Slice json, Error **error);
/* Sets the error "expected WANTED, found ..." and returns false. */
bool token_unexpected(const Token *token, const char *wanted, Error **error);

static inline Slice token_text(const Token *token)
{
    return slice_of(token->text, token->size);
}

/* The token after this one and all that is inside it. */
static inline const Token *token_next(const Token *token)
{
    return token + 1 + (token->kind >= TOKEN_ARRAY ? token->size : 0);
}
