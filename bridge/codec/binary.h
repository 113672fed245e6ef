/* Avro's binary encoding of longs and byte strings, which every format of the bridge is made of. */
#pragma once

#include "base/buffer.h"

#define BINARY_LONG_BYTES_MAX 10

static inline uint8_t *binary_write_long(uint8_t *at, int64_t value)
{
    uint64_t rest = ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
    for (; rest >= 0x80; rest >>= 7)
        *at++ = (uint8_t)(rest | 0x80);
    *at++ = (uint8_t)rest;
    return at;
}

static inline void binary_put_long(Buffer *out, int64_t value)
{
    uint8_t *end = binary_write_long(buffer_reserve(out, BINARY_LONG_BYTES_MAX), value);
    out->size = (size_t)(end - out->data);
}

static inline void binary_put_bytes(Buffer *out, Slice bytes)
{
    binary_put_long(out, (int64_t)bytes.size);
    buffer_append(out, bytes);
}

/* Reads untrusted bytes. A read past the end, or of a malformed value, sets `broken` for good and gives zero
 * or an empty slice, so that a caller checks once, after several reads. */
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool broken;
} Cursor;

static inline Cursor cursor_of(Slice bytes)
{
    return (Cursor){.at = bytes.data, .end = bytes.size > 0 ? bytes.data + bytes.size : bytes.data};
}

static inline size_t cursor_left(const Cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_break(Cursor *cursor)
{
    cursor->broken = true;
    cursor->at = cursor->end;
}

static inline int64_t cursor_long(Cursor *cursor)
{
    uint64_t bits = 0;
    for (unsigned shift = 0; cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        if (G_UNLIKELY(shift == 63 && byte > 1))
            break;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)((bits >> 1) ^ (0 - (bits & 1)));
    }
    cursor_break(cursor);
    return 0;
}

/* A count or an index. A value that a cast would wrap is malformed. */
static inline uint32_t cursor_uint32(Cursor *cursor)
{
    int64_t value = cursor_long(cursor);
    if (G_LIKELY(value >= 0 && value <= UINT32_MAX))
        return (uint32_t)value;
    cursor_break(cursor);
    return 0;
}

static inline Slice cursor_fixed(Cursor *cursor, size_t size)
{
    if (G_UNLIKELY(size > cursor_left(cursor))) {
        cursor_break(cursor);
        return slice_of("", 0);
    }
    Slice bytes = slice_of(cursor->at, size);
    if (size > 0)
        cursor->at += size;
    return bytes;
}

static inline Slice cursor_bytes(Cursor *cursor)
{
    return cursor_fixed(cursor, (size_t)cursor_long(cursor));
}
