/* The door to simdjson: checks a JSON object to its last byte and lays it out as an array of tokens. */
#pragma once

#include <glib.h>
#include <stdint.h>

G_BEGIN_DECLS

typedef enum __attribute__((packed)) {
    TOKEN_NULL,
    TOKEN_BOOLEAN,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_ARRAY,  /* followed by its values */
    TOKEN_OBJECT, /* followed by each member's name, a string, and its value */
} TokenKind;

/* What a string was in Avro, where that decides how a field takes it. */
typedef enum __attribute__((packed)) {
    WRITTEN_AS_JSON, /* or as anything else */
    WRITTEN_AS_STRING,
    WRITTEN_AS_BYTES,
    WRITTEN_AS_SYMBOL,
} Written;

typedef struct {
    const uint8_t *text; /* of a scalar, as written; a string's is UTF-8, with no quotes or escapes */
    uint32_t size;       /* of the text; for an array or object, how many tokens are inside it */
    TokenKind kind;
    Written written;
} Token;

typedef struct Tokenizer Tokenizer;

Tokenizer *tokenizer_new(void);
void tokenizer_free(Tokenizer *tokenizer);
/* The object's token, good until the next call; or NULL, with a static text in `fault`. */
const Token *tokenizer_read(Tokenizer *tokenizer, const uint8_t *json, size_t size, const char **fault);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tokenizer, tokenizer_free)

G_END_DECLS
