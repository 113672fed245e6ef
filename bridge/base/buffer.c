#include "base/buffer.h"

#include <stdarg.h>

enum {
    FIRST_CAPACITY = 256
};

void buffer_grow(Buffer *buffer, size_t more)
{
    buffer->capacity = MAX(buffer->size + more + FIRST_CAPACITY, buffer->capacity * 2);
    buffer->data = g_realloc(buffer->data, buffer->capacity);
}

void buffer_release(Buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    buffer_append_text(buffer, text);
}
