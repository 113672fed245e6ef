#include "source/avro_blocks.h"

#include <inttypes.h>
#include <snappy-c.h>
#include <zlib.h>

#include "base/limits.h"
#include "codec/text.h"

#define MAGIC "Obj\x01"

enum {
    SNAPPY_CHECKSUM_BYTES = 4,
    PIECE_BYTES = 64 * KIB,
};

void avro_blocks_release(AvroBlocks *blocks)
{
    g_free(blocks->schema);
    g_free(blocks->codec);
    buffer_release(&blocks->unpacked);
}

static void take_entry(AvroBlocks *blocks, Cursor *cursor)
{
    Slice key = cursor_bytes(cursor);
    Slice value = cursor_bytes(cursor);
    if (blocks->schema == NULL && slice_equal(key, slice_of_text("avro.schema")))
        blocks->schema = slice_dup(value);
    if (blocks->codec == NULL && slice_equal(key, slice_of_text("avro.codec")))
        blocks->codec = text_excerpt(value);
}

static void take_metadata(AvroBlocks *blocks, Cursor *cursor)
{
    for (int64_t count = cursor_long(cursor); count != 0; count = cursor_long(cursor)) {
        if (count < 0)
            cursor_long(cursor); /* a negative count is followed by a size */
        for (; count != 0 && !cursor->broken; count += count < 0 ? 1 : -1)
            take_entry(blocks, cursor);
    }
}

bool avro_blocks_open(AvroBlocks *blocks, Error **error)
{
    static const char *const codecs[] = {"null", "deflate", "snappy", NULL};
    Slice head;
    if (!input_peek(blocks->input, SCHEMA_SOURCE_BYTES_MAX, &head, error))
        return false;
    Cursor cursor = cursor_of(head);
    if (!slice_equal(cursor_fixed(&cursor, strlen(MAGIC)), slice_of_text(MAGIC)))
        return error_raise(error, ERROR_FAILED, "not_a_container", "it is not an Avro object container file");
    take_metadata(blocks, &cursor);
    Slice sync = cursor_fixed(&cursor, sizeof blocks->sync);
    if (cursor.broken || blocks->schema == NULL)
        return error_raise(error, ERROR_FAILED, "container_damaged", "its header is damaged or cut short");
    if (blocks->codec != NULL && !g_strv_contains(codecs, blocks->codec)) {
        error_raise(error, ERROR_FAILED, "codec_unsupported", "its codec, {codec}, is not supported",
                    fact_text("codec", blocks->codec));
        return error_hint(error, "write it with deflate, snappy or no codec");
    }
    memcpy(blocks->sync, sync.data, sync.size);
    input_skip(blocks->input, head.size - cursor_left(&cursor));
    return true;
}

static bool refuse_size(Error **error)
{
    error_raise(error, ERROR_FAILED, "container_damaged", "a block is damaged, or larger than {limit} bytes",
                fact_number("limit", AVRO_BLOCK_BYTES_MAX));
    return error_hint(error, "write the file with smaller blocks");
}

/* It stops once `out` is too large. Some writers leave bytes after the stream's end, or never mark it. */
static bool unpack_deflate(Slice packed, Buffer *out)
{
    z_stream stream = {.next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size};
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK && out->size <= AVRO_BLOCK_BYTES_MAX) {
        stream.next_out = buffer_reserve(out, PIECE_BYTES);
        stream.avail_out = PIECE_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size = stream.total_out;
    }
    inflateEnd(&stream);
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

/* Snappy's bytes are followed by the CRC-32 of what they unpack to. */
static bool unpack_snappy(Slice packed, Buffer *out)
{
    if (packed.size <= SNAPPY_CHECKSUM_BYTES)
        return false;
    const char *data = (const char *)packed.data;
    size_t size = packed.size - SNAPPY_CHECKSUM_BYTES, unpacked = 0;
    if (snappy_uncompressed_length(data, size, &unpacked) != SNAPPY_OK || unpacked > AVRO_BLOCK_BYTES_MAX ||
        snappy_uncompress(data, size, (char *)buffer_reserve(out, unpacked), &unpacked) != SNAPPY_OK)
        return false;
    out->size = unpacked;
    uint32_t checksum = GUINT32_TO_BE((uint32_t)crc32(0, out->data, (uInt)unpacked));
    return memcmp(data + size, &checksum, sizeof checksum) == 0;
}

static bool unpack(AvroBlocks *blocks, Slice *bytes, Error **error)
{
    Buffer *out = &blocks->unpacked;
    out->size = 0;
    bool sound =
        strcmp(blocks->codec, "snappy") == 0 ? unpack_snappy(*bytes, out) : unpack_deflate(*bytes, out);
    *bytes = buffer_slice(out);
    return (sound && out->size <= AVRO_BLOCK_BYTES_MAX) || refuse_size(error);
}

bool avro_blocks_next(AvroBlocks *blocks, int64_t *rows, Slice *bytes, Error **error)
{
    Slice ahead;
    *bytes = (Slice){0};
    if (!input_peek(blocks->input, CONTAINER_BLOCK_OVERHEAD_BYTES, &ahead, error))
        return false;
    if (ahead.size == 0)
        return true;
    Cursor cursor = cursor_of(ahead);
    *rows = cursor_long(&cursor);
    size_t size = (size_t)cursor_long(&cursor);
    if (*rows < 0 || *rows > AVRO_BLOCK_BYTES_MAX || size > AVRO_BLOCK_BYTES_MAX)
        return refuse_size(error);
    input_skip(blocks->input, ahead.size - cursor_left(&cursor));
    size_t rest = size + sizeof blocks->sync;
    if (!input_peek(blocks->input, rest, &ahead, error))
        return false;
    if (ahead.size < rest || memcmp(ahead.data + size, blocks->sync, sizeof blocks->sync) != 0)
        return error_raise(error, ERROR_FAILED, "container_damaged", "a block is damaged or cut short");
    input_skip(blocks->input, rest);
    *bytes = slice_of(ahead.data, size);
    return blocks->codec == NULL || strcmp(blocks->codec, "null") == 0 || unpack(blocks, bytes, error);
}
