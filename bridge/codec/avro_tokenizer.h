/* Checks an Avro value to its last byte, and lays it out as the tokens that JSON would give: a union as its
 * value, a map as an object, a decimal as a number, a date or time in ISO 8601, bytes as one character each.
 */
#pragma once

#include "codec/token.h"
#include "codec/writer_schema.h"

/* All zeroes to begin with. */
typedef struct {
    Buffer tokens;
    Buffer texts;
} AvroTokenizer;

/* The value's token, which borrows from all three until the next call. An error starts with the path to the
 * damage. */
const Token *avro_tokenize(AvroTokenizer *tokenizer, const Plan *plan, Slice data, Error **error);
void avro_tokenizer_release(AvroTokenizer *tokenizer);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AvroTokenizer, avro_tokenizer_release)
