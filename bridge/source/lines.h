/* The lines of a text file, however it was saved: with a byte-order mark, CRLF or no last line end. */
#pragma once

#include "source/input.h"

typedef struct {
    Input *input;
    size_t line_bytes_max; /* a longer line is an error, found without reading it all */
    int64_t number;        /* of the line that was given or failed last, from 1 */
} LineReader;

/* Gives the next line that is not blank, without its line end and valid until the next call; at the end of
 * the file, an absent one. */
bool line_reader_next(LineReader *reader, Slice *line, Error **error);
/* Puts the file and the line before the error's message, and returns false. */
bool line_reader_locate(const LineReader *reader, Error **error);

/* Without the blanks at both ends. */
static inline Slice line_trim(Slice text)
{
    if (text.data == NULL)
        return (Slice){0};
    while (text.size > 0 && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && g_ascii_isspace(text.data[0]))
        text = slice_of(text.data + 1, text.size - 1);
    return text;
}
