/* Walking the tokens of a JSON object. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "codec/tokenizer.h"

/* The object's token, good until the tokenizer's next use. `json` may have a byte-order mark. */
const Token *token_parse(Tokenizer *tokenizer, Slice json, Error **error);
/* Sets the error "expected WANTED, found ..." and returns false. */
bool token_unexpected(const Token *token, const char *wanted, Error **error);

/* The value of an object's member. NULL if there is none, or if `object` is NULL or no object. */
const Token *token_member(const Token *object, const char *name);

/* Sets `text` to that of a string or an integer, or leaves it absent. An error starts with `name`. */
bool token_identifier(const Token *token, const char *name, Slice *text, Error **error);

/* False unless it is a number written as an integer of 64 bits. `token` may be NULL. */
bool token_integer(const Token *token, int64_t *value);
/* Appends it as compact JSON. */
void token_put_json(const Token *token, Buffer *out);

static inline bool token_is_absent(const Token *token)
{
    return token == NULL || token->kind == TOKEN_NULL;
}

static inline Slice token_text(const Token *token)
{
    return slice_of(token->text, token->size);
}

/* Whether it is a scalar with this text. `token` may be NULL. */
static inline bool token_spells(const Token *token, const char *text)
{
    return token != NULL && token->kind < TOKEN_ARRAY && slice_equal(token_text(token), slice_of_text(text));
}

/* The token after this one and all that is inside it. */
static inline const Token *token_next(const Token *token)
{
    return token + 1 + (token->kind >= TOKEN_ARRAY ? token->size : 0);
}
