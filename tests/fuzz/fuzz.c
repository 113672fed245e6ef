#include "fuzz.h"

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

size_t each_file(const char *folder, InputSink sink)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;)
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_name);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *content = NULL;
        gsize size = 0;
        g_assert_true(g_file_get_contents(paths->pdata[i], &content, &size, NULL));
        sink(slice_of(content, size));
    }
    return paths->len;
}

void each_seed(const Target *target, InputSink sink)
{
    g_autofree char *folder = g_build_filename("tests/fuzz/inputs", target->name, NULL);
    each_file(folder, sink);
    if (target->seed != NULL)
        target->seed(sink);
}

uint8_t take_byte(Slice *input)
{
    if (input->size == 0)
        return 0;
    input->size--;
    return *input->data++;
}

GPtrArray *parts_of(Slice input, uint8_t separator, guint count_max)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    while (input.size > 0) {
        const uint8_t *end = parts->len + 1 < count_max ? memchr(input.data, separator, input.size) : NULL;
        size_t size = end ? (size_t)(end - input.data) : input.size;
        g_ptr_array_add(parts, g_bytes_new(input.data, size));
        input = slice_of(input.data + size, input.size - size);
        take_byte(&input);
    }
    return parts;
}

Slice part_at(const GPtrArray *parts, guint index)
{
    return slice_of_bytes(index < parts->len ? parts->pdata[index] : NULL);
}

char *text_from(Slice bytes)
{
    return g_strndup(bytes.size > 0 ? (const char *)bytes.data : "", bytes.size);
}
