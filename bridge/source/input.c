#include "source/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"

#define READ_BYTES (256 * KIB)

struct Input {
    char *name;
    int fd;
    GIConv converter; /* NULL if there is nothing to convert */
    Buffer unconverted;
    Buffer window;
    size_t start; /* of what has not been skipped */
    bool exhausted;
};

static bool open_converter(Input *input, const char *encoding, Error **error)
{
    GIConv converter = g_iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_raise(error, ERROR_USAGE, "unknown_encoding", "there is no encoding '{encoding}'",
                    fact_text("encoding", encoding));
        return error_hint(error, "`iconv --list` prints the names, such as windows-1252 and utf-16");
    }
    input->converter = converter;
    return true;
}

Input *input_open(const char *path, const char *encoding, Error **error)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_raise(error, ERROR_USAGE, "file_unreadable", "cannot read {path}: {reason}",
                    fact_text("path", name), fact_text("reason", g_strerror(errno)));
        error_hint(error, "name a file, or - for standard input");
        return NULL;
    }
    g_autoptr(Input) input = g_new(Input, 1);
    *input = (Input){.name = g_strdup(name), .fd = fd};
    buffer_reserve(&input->window, READ_BYTES);
    return encoding == NULL || open_converter(input, encoding, error) ? g_steal_pointer(&input) : NULL;
}

void input_free(Input *input)
{
    if (input == NULL)
        return;
    close(input->fd);
    g_clear_pointer(&input->converter, g_iconv_close);
    buffer_release(&input->unconverted);
    buffer_release(&input->window);
    g_free(input->name);
    g_free(input);
}

const char *input_name(const Input *input)
{
    return input->name;
}

static void drop_front(Buffer *buffer, size_t bytes)
{
    buffer->size -= bytes;
    memmove(buffer->data, buffer->data + bytes, buffer->size);
}

/* A character that the read cut in two waits for its other half. */
static bool convert(Input *input, Error **error)
{
    gsize taken = 0, size = 0;
    g_autofree char *text =
        g_convert_with_iconv((const char *)input->unconverted.data, (gssize)input->unconverted.size,
                             input->converter, &taken, &size, NULL);
    if (text == NULL || (input->exhausted && taken < input->unconverted.size)) {
        error_raise(error, ERROR_FAILED, "wrong_encoding",
                    "the text is not in the encoding that --encoding names");
        return error_hint(error, INPUT_ENCODING_HINT);
    }
    buffer_append(&input->window, slice_of(text, size));
    drop_front(&input->unconverted, taken);
    return true;
}

static bool read_more(Input *input, Error **error)
{
    if (input->start > 0)
        drop_front(&input->window, input->start);
    input->start = 0;
    Buffer *target = input->converter ? &input->unconverted : &input->window;
    ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, buffer_reserve(target, READ_BYTES), READ_BYTES));
    if (count < 0)
        return error_raise(error, ERROR_FAILED, "file_unreadable", "cannot read: {reason}",
                           fact_text("reason", g_strerror(errno)));
    target->size += (size_t)count;
    input->exhausted = count == 0;
    return input->converter == NULL || convert(input, error);
}

bool input_peek(Input *input, size_t bytes_min, Slice *bytes, Error **error)
{
    while (input->window.size - input->start < bytes_min && !input->exhausted) {
        if (!read_more(input, error))
            return false;
    }
    *bytes = slice_of(input->window.data + input->start, input->window.size - input->start);
    return true;
}

void input_skip(Input *input, size_t bytes)
{
    input->start += bytes;
}
