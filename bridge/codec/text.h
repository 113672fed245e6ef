/* UTF-8 and JSON strings. */
#pragma once

#include "base/buffer.h"

bool text_valid_beyond_ascii(Slice text);

/* Whether it is UTF-8. NUL is a character like any other. */
static inline bool text_valid(Slice text)
{
    uint64_t bits = 0;
    if (text.size >= sizeof(uint32_t)) {
        uint32_t word = 0;
        for (size_t i = 0; i + sizeof word < text.size; i += sizeof word) {
            memcpy(&word, text.data + i, sizeof word);
            bits |= word;
        }
        memcpy(&word, text.data + text.size - sizeof word, sizeof word);
        bits |= word;
    } else if (text.size > 0) {
        bits = text.data[0] | text.data[text.size / 2] | text.data[text.size - 1];
    }
    return (bits & 0x80808080) == 0 || text_valid_beyond_ascii(text);
}

static inline Slice text_without_bom(Slice text)
{
    bool marked = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    return marked ? slice_of(text.data + 3, text.size - 3) : text;
}

/* Whether it is 32 hexadecimal digits, grouped 8-4-4-4-12. */
bool text_is_uuid(Slice text);

/* Appends UTF-8 as the inside of a JSON string. */
void text_put_escaped(Slice text, Buffer *out);
/* A user's text as a message may quote it: short, and on one line. The caller frees it. */
char *text_excerpt(Slice text);
