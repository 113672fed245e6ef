#include "source/lines.h"

#include <inttypes.h>

#include "codec/text.h"

/* What a line may have beside its text: a byte-order mark and a carriage return. */
#define FRAMING "\xef\xbb\xbf\r"

/* Gives the bytes up to the next line feed or the file's end; or more than the limit, if neither comes. */
static bool take_line(LineReader *reader, Slice *line, Error **error)
{
    for (size_t searched = 0;;) {
        Slice rest;
        if (!input_peek(reader->input, searched + 1, &rest, error))
            return false;
        const uint8_t *feed = memchr(rest.data + searched, '\n', rest.size - searched);
        if (feed != NULL || rest.size == searched || rest.size > reader->line_bytes_max + strlen(FRAMING)) {
            *line = feed ? slice_of(rest.data, (size_t)(feed - rest.data)) : rest;
            input_skip(reader->input, line->size + (feed != NULL));
            if (rest.size == 0)
                *line = (Slice){0};
            return true;
        }
        searched = rest.size;
    }
}

/* Files that were joined have a mark on more lines than the first. */
static Slice trim_framing(Slice line)
{
    line = text_without_bom(line);
    if (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

bool line_reader_next(LineReader *reader, Slice *line, Error **error)
{
    do {
        reader->number++;
        if (!take_line(reader, line, error))
            return false;
        *line = trim_framing(*line);
        if (line->size > reader->line_bytes_max)
            return error_raise(error, ERROR_FAILED, "line_too_long", "the line is longer than {limit} bytes",
                               fact_number("limit", (int64_t)reader->line_bytes_max));
    } while (line->data != NULL && line_trim(*line).size == 0);
    return true;
}

bool line_reader_locate(const LineReader *reader, Error **error)
{
    return error_prefix(error, "%s:%" PRId64, input_name(reader->input), reader->number);
}
