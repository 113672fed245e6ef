/* A file or standard input, read piece by piece through a window. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define INPUT_ENCODING_HINT "name the file's encoding, as in --encoding windows-1252 or --encoding utf-16"

typedef struct Input Input;

/* "-" is standard input. With an `encoding` the bytes come as UTF-8; with NULL, as they are. */
Input *input_open(const char *path, const char *encoding, Error **error);
void input_free(Input *input);
/* The path, or "standard input". */
const char *input_name(const Input *input);

/* Gives all that was read and not skipped: `bytes_min` or more, unless the file ends first. It is valid until
 * the next call of this function. */
bool input_peek(Input *input, size_t bytes_min, Slice *bytes, Error **error);
/* No more than the last peek gave. */
void input_skip(Input *input, size_t bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)
