/* Bytes: a borrowed Slice and a growing Buffer. Inline, because every row passes through them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* `data` is NULL for "absent", as in a null Kafka key; that is not the same as empty. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Slice;

/* For printf: "%.*s", SLICE_ARGS(slice). */
#define SLICE_ARGS(slice) (int)(slice).size, (const char *)(slice).data

static inline Slice slice_of(const void *data, size_t size)
{
    Slice slice = {(const uint8_t *)data, size};
    return slice;
}

static inline Slice slice_of_text(const char *text)
{
    return slice_of(text, text ? strlen(text) : 0);
}

/* Absent for NULL. */
static inline Slice slice_of_bytes(GBytes *bytes)
{
    size_t size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    return slice_of(data, size);
}

/* As a string, which the caller frees. NULL if absent. */
static inline char *slice_dup(Slice text)
{
    return g_strndup((const char *)text.data, text.size);
}

static inline bool slice_equal(Slice a, Slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_has_prefix(Slice bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

/* A GHashTable of things that start with a Slice, which is their key. `free_item` may be NULL. */
GHashTable *slice_set_new(GDestroyNotify free_item);

/* All zeroes is an empty buffer: `g_auto(Buffer) buffer = {0};`. Setting `size` back keeps the memory. */
typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t more);
void buffer_release(Buffer *buffer);
void buffer_printf(Buffer *buffer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns where the next `more` bytes may be written; the caller then adds to `size`. */
static inline uint8_t *buffer_reserve(Buffer *buffer, size_t more)
{
    if (G_UNLIKELY(buffer->capacity - buffer->size <= more))
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_append(Buffer *buffer, Slice bytes)
{
    uint8_t *end = buffer_reserve(buffer, bytes.size);
    if (bytes.size > 0)
        memcpy(end, bytes.data, bytes.size);
    buffer->size += bytes.size;
}

/* Neighbours in memory, as the values of one row usually are, are copied in one piece. */
static inline void buffer_append_all(Buffer *buffer, const Slice *slices, size_t count)
{
    for (size_t i = 0; i < count;) {
        Slice run = slices[i++];
        while (i < count && run.size > 0 && slices[i].data == run.data + run.size)
            run.size += slices[i++].size;
        buffer_append(buffer, run);
    }
}

static inline void buffer_append_byte(Buffer *buffer, uint8_t byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_append_text(Buffer *buffer, const char *text)
{
    buffer_append(buffer, slice_of_text(text));
}

static inline Slice buffer_slice(const Buffer *buffer)
{
    return slice_of(buffer->data, buffer->size);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffer, buffer_release)
