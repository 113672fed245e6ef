#include "source/avro_blocks.h"

#include <avro.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "codec/text.h"

#define MAGIC "Obj\x01"

enum {
    SNAPPY_CHECKSUM_BYTES = 4,
    PIECE_BYTES = 4096,
    PIECE_SHRINK = 16,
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
        blocks->schema = g_strndup((const char *)value.data, value.size);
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
    static const char *const codecs[] = {"null", "deflate", "snappy", "lzma", NULL};
    Slice head;
    if (!input_peek(blocks->input, SCHEMA_SOURCE_BYTES_MAX, &head, error))
        return false;
    Cursor cursor = cursor_of(head);
    if (!slice_equal(cursor_fixed(&cursor, strlen(MAGIC)), slice_of_text(MAGIC)))
        return error_set(error, ERROR_FAILED, "it is not an Avro object container file");
    take_metadata(blocks, &cursor);
    Slice sync = cursor_fixed(&cursor, sizeof blocks->sync);
    if (cursor.broken || blocks->schema == NULL)
        return error_set(error, ERROR_FAILED, "its header is damaged or cut short");
    if (blocks->codec != NULL && !g_strv_contains(codecs, blocks->codec)) {
        error_set(error, ERROR_FAILED, "its codec, %s, is not supported", blocks->codec);
        return error_hint(error, "write it with deflate, snappy or no codec");
    }
    memcpy(blocks->sync, sync.data, sync.size);
    input_skip(blocks->input, head.size - cursor_left(&cursor));
    return true;
}

/* Avro C offers its codecs only through files, so each block becomes one, of endless opaque values. */
static void put_lone_block(const AvroBlocks *blocks, Slice packed, Buffer *out)
{
    const char *metadata[] = {"avro.schema", "\"bytes\"", "avro.codec", blocks->codec};
    buffer_append_text(out, MAGIC);
    binary_put_long(out, G_N_ELEMENTS(metadata) / 2);
    for (size_t i = 0; i < G_N_ELEMENTS(metadata); i++)
        binary_put_bytes(out, slice_of_text(metadata[i]));
    binary_put_long(out, 0);
    container_put_block_end(out);
    container_put_block_start(out, INT64_MAX, packed.size);
    buffer_append(out, packed);
    container_put_block_end(out);
}

/* A read that finds too few bytes takes none, and leaves them for smaller pieces. */
static void take_pieces(avro_file_reader_t reader, int64_t piece_bytes, Buffer *out)
{
    avro_schema_t schema = avro_schema_fixed("piece", piece_bytes);
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);
    avro_value_t value;
    avro_generic_value_new(class, &value);
    while (out->size <= AVRO_BLOCK_BYTES_MAX && avro_file_reader_read_value(reader, &value) == 0) {
        const void *data = NULL;
        size_t size = 0;
        avro_value_get_fixed(&value, &data, &size);
        buffer_append(out, slice_of(data, size));
    }
    avro_value_decref(&value);
    avro_value_iface_decref(class);
    avro_schema_decref(schema);
}

static bool refuse_size(Error **error)
{
    error_set(error, ERROR_FAILED, "a block is damaged, or larger than %" PRId64 " bytes",
              AVRO_BLOCK_BYTES_MAX);
    return error_hint(error, "write the file with smaller blocks");
}

static bool unpack(AvroBlocks *blocks, Slice *bytes, Error **error)
{
    if (strcmp(blocks->codec, "snappy") == 0 && bytes->size <= SNAPPY_CHECKSUM_BYTES)
        return error_set(error, ERROR_FAILED, "a block is damaged");
    g_auto(Buffer) file = {0};
    put_lone_block(blocks, *bytes, &file);
    avro_file_reader_t reader = NULL;
    if (avro_file_reader_fp(fmemopen(file.data, file.size, "r"), "block", true, &reader) != 0)
        return error_set(error, ERROR_FAILED, "a block cannot be unpacked with %s", blocks->codec);
    blocks->unpacked.size = 0;
    buffer_reserve(&blocks->unpacked, 0);
    for (int64_t piece_bytes = PIECE_BYTES; piece_bytes > 0; piece_bytes /= PIECE_SHRINK)
        take_pieces(reader, piece_bytes, &blocks->unpacked);
    avro_file_reader_close(reader);
    *bytes = buffer_slice(&blocks->unpacked);
    return bytes->size <= AVRO_BLOCK_BYTES_MAX || refuse_size(error);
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
        return error_set(error, ERROR_FAILED, "a block is damaged or cut short");
    input_skip(blocks->input, rest);
    *bytes = slice_of(ahead.data, size);
    return blocks->codec == NULL || strcmp(blocks->codec, "null") == 0 || unpack(blocks, bytes, error);
}
