#include "codec/text.h"

enum {
    EXCERPT_BYTES_MAX = 64,
    UUID_TEXT_BYTES = 36,
};

bool text_valid_beyond_ascii(Slice text)
{
    const char *at = (const char *)text.data;
    const char *end = at + text.size;
    /* GLib stops at a NUL. */
    for (; !g_utf8_validate_len(at, (size_t)(end - at), &at); at++)
        if (*at != '\0')
            return false;
    return true;
}

bool text_is_uuid(Slice text)
{
    if (text.size != UUID_TEXT_BYTES)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        bool dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (dash ? text.data[i] != '-' : !g_ascii_isxdigit(text.data[i]))
            return false;
    }
    return true;
}

static void put_escape(uint8_t byte, Buffer *out)
{
    static const char letters[] = {['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    buffer_append_byte(out, '\\');
    if (letters[byte] != '\0') {
        buffer_append_byte(out, (uint8_t)letters[byte]);
        return;
    }
    buffer_append_text(out, byte < 0x10 ? "u000" : "u001");
    buffer_append_byte(out, (uint8_t) "0123456789abcdef"[byte & 0xf]);
}

void text_put_escaped(Slice text, Buffer *out)
{
    for (size_t i = 0; i < text.size;) {
        uint8_t *to = buffer_reserve(out, text.size - i);
        for (; i < text.size && text.data[i] >= ' ' && text.data[i] != '"' && text.data[i] != '\\'; i++)
            *to++ = text.data[i];
        out->size = (size_t)(to - out->data);
        if (i < text.size)
            put_escape(text.data[i++], out);
    }
}

char *text_excerpt(Slice text)
{
    size_t size = MIN(text.size, EXCERPT_BYTES_MAX);
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    Buffer excerpt = {0};
    text_put_escaped(slice_of(text.data, size), &excerpt);
    buffer_append_text(&excerpt, size < text.size ? "..." : "");
    buffer_append_byte(&excerpt, '\0');
    return (char *)excerpt.data;
}
