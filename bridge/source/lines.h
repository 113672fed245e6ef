/* The lines of a text file, however it was saved: with a byte-order mark, CRLF or no last line end. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct LineReader LineReader;

/* "-" is standard input. A line of more than `line_bytes_max` is an error, found without reading it all. */
LineReader *line_reader_open(const char *path, size_t line_bytes_max, Error **error);
void line_reader_free(LineReader *reader);

/* Gives the next line that is not blank, without its line end and valid until the next call; at the end of
 * the file, an absent one. */
bool line_reader_next(LineReader *reader, Slice *line, Error **error);
/* Of the line that was given or failed last, from 1. */
int64_t line_reader_number(const LineReader *reader);
/* The path, or "standard input". */
const char *line_reader_name(const LineReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineReader, line_reader_free)
