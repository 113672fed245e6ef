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

static guint slice_hash(const void *item)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    Slice key = *(const Slice *)item;
    uint64_t hash = key.size, word = 0;
    if (key.size < sizeof word) {
        for (size_t i = 0; i < key.size; i++)
            word = word << 8 | key.data[i];
    } else {
        for (size_t i = 0; i + sizeof word < key.size; i += sizeof word) {
            memcpy(&word, key.data + i, sizeof word);
            hash = GUINT64_SWAP_LE_BE((hash ^ word) * odd);
        }
        memcpy(&word, key.data + key.size - sizeof word, sizeof word);
    }
    return (guint)(GUINT64_SWAP_LE_BE((hash ^ word) * odd) * odd >> 32);
}

static gboolean slices_equal(const void *a, const void *b)
{
    return slice_equal(*(const Slice *)a, *(const Slice *)b);
}

GHashTable *slice_set_new(GDestroyNotify free_item)
{
    return g_hash_table_new_full(slice_hash, slices_equal, free_item, NULL);
}
