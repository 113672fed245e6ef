#pragma once

#include "base/buffer.h"

/* Appends bytes that are written as "c3 01". */
static inline void put_hex(Buffer *out, const char *hex)
{
    buffer_reserve(out, 0);
    for (; *hex != '\0'; hex += *hex == ' ' ? 1 : 2) {
        if (*hex != ' ')
            buffer_append_byte(out,
                               (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
    }
}
