#include "source/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"

#define READ_BYTES (256 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct LineReader {
    char *name;
    int fd;
    size_t line_bytes_max;
    Buffer window;
    size_t start; /* of what has not been given yet */
    bool exhausted;
    int64_t number;
};

LineReader *line_reader_open(const char *path, size_t line_bytes_max, Error **error)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, ERROR_USAGE, "cannot read %s: %s", name, g_strerror(errno));
        error_hint(error, "name a file, or - for standard input");
        return NULL;
    }
    LineReader *reader = g_new(LineReader, 1);
    *reader = (LineReader){.name = g_strdup(name), .fd = fd, .line_bytes_max = line_bytes_max};
    buffer_reserve(&reader->window, READ_BYTES);
    return reader;
}

void line_reader_free(LineReader *reader)
{
    if (reader == NULL)
        return;
    close(reader->fd);
    buffer_release(&reader->window);
    g_free(reader->name);
    g_free(reader);
}

static bool read_more(LineReader *reader, Error **error)
{
    Buffer *window = &reader->window;
    window->size -= reader->start;
    memmove(window->data, window->data + reader->start, window->size);
    reader->start = 0;
    ssize_t count = TEMP_FAILURE_RETRY(read(reader->fd, buffer_reserve(window, READ_BYTES), READ_BYTES));
    if (count < 0)
        return error_set(error, ERROR_FAILED, "cannot read: %s", g_strerror(errno));
    window->size += (size_t)count;
    reader->exhausted = count == 0;
    return true;
}

/* Gives the bytes up to the next line feed or the file's end; or more than the limit, if neither comes. */
static bool take_line(LineReader *reader, Slice *line, Error **error)
{
    for (size_t searched = 0;;) {
        Slice rest = slice_of(reader->window.data + reader->start, reader->window.size - reader->start);
        const uint8_t *feed = memchr(rest.data + searched, '\n', rest.size - searched);
        if (feed != NULL || reader->exhausted ||
            rest.size > reader->line_bytes_max + strlen(BYTE_ORDER_MARK "\r")) {
            *line = feed ? slice_of(rest.data, (size_t)(feed - rest.data)) : rest;
            reader->start += line->size + (feed != NULL);
            return true;
        }
        searched = rest.size;
        if (!read_more(reader, error))
            return false;
    }
}

/* Files that were joined have a mark on more lines than the first. */
static Slice trim_framing(Slice line)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (line.size >= mark && memcmp(line.data, BYTE_ORDER_MARK, mark) == 0)
        line = slice_of(line.data + mark, line.size - mark);
    if (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

static bool is_blank(Slice line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (!g_ascii_isspace(line.data[i]))
            return false;
    }
    return true;
}

bool line_reader_next(LineReader *reader, Slice *line, Error **error)
{
    while (!reader->exhausted || reader->start < reader->window.size) {
        reader->number++;
        if (!take_line(reader, line, error))
            return false;
        *line = trim_framing(*line);
        if (line->size > reader->line_bytes_max)
            return error_set(error, ERROR_FAILED, "the line is longer than %zu bytes",
                             reader->line_bytes_max);
        if (!is_blank(*line))
            return true;
    }
    *line = (Slice){0};
    return true;
}

int64_t line_reader_number(const LineReader *reader)
{
    return reader->number;
}

const char *line_reader_name(const LineReader *reader)
{
    return reader->name;
}
