#include "codec/container.h"

#define MAGIC "Obj\x01"
#define FORMAT_KEY "deltaq.format"
#define FORMAT "1"

/* Fixed, so that the same rows always give the same bytes. */
static const uint8_t sync_marker[CONTAINER_SYNC_BYTES] = {0x9d, 0x41, 0xe7, 0x0c, 0xb2, 0x58, 0xf6, 0x83,
                                                          0x1a, 0xcd, 0x67, 0xa9, 0x3e, 0xf0, 0x94, 0x25};

void container_put_header(Buffer *out, const char *schema)
{
    const char *metadata[] = {"avro.schema", schema, "avro.codec", "null", FORMAT_KEY, FORMAT};
    buffer_append_text(out, MAGIC);
    binary_put_long(out, G_N_ELEMENTS(metadata) / 2);
    for (size_t i = 0; i < G_N_ELEMENTS(metadata); i++)
        binary_put_bytes(out, slice_of_text(metadata[i]));
    binary_put_long(out, 0);
    container_put_block_end(out);
}

void container_put_block_start(Buffer *out, int64_t rows, size_t bytes)
{
    binary_put_long(out, rows);
    binary_put_long(out, (int64_t)bytes);
}

void container_put_block_end(Buffer *out)
{
    buffer_append(out, slice_of(sync_marker, sizeof sync_marker));
}

static void expect(Cursor *cursor, Slice bytes)
{
    if (!slice_equal(cursor_fixed(cursor, bytes.size), bytes))
        cursor_break(cursor);
}

bool container_parse(Slice file, Container *container, Error **error)
{
    *container = (Container){.file = file};
    bool compressed = false;
    Slice format = {0};
    Cursor cursor = cursor_of(file);
    expect(&cursor, slice_of_text(MAGIC));
    for (int64_t entries = cursor_long(&cursor); entries > 0 && !cursor.broken; entries--) {
        Slice key = cursor_bytes(&cursor);
        Slice value = cursor_bytes(&cursor);
        if (slice_equal(key, slice_of_text("avro.schema")))
            container->schema = value;
        else if (slice_equal(key, slice_of_text(FORMAT_KEY)))
            format = value;
        else if (slice_equal(key, slice_of_text("avro.codec")) && !slice_equal(value, slice_of_text("null")))
            compressed = true;
    }
    if (!cursor.broken && format.data != NULL && !slice_equal(format, slice_of_text(FORMAT))) {
        error_raise(error, ERROR_REFUSED, "container_newer",
                    "it has format {format}, and this deltaq reads " FORMAT, fact_slice("format", format));
        return error_hint(error, "run the newer deltaq that wrote it");
    }
    expect(&cursor, slice_of("", 1));
    expect(&cursor, slice_of(sync_marker, sizeof sync_marker));
    container->rows = cursor_long(&cursor);
    container->bytes = cursor_bytes(&cursor);
    expect(&cursor, slice_of(sync_marker, sizeof sync_marker));
    if (cursor.broken || cursor_left(&cursor) > 0 || !format.data || !container->schema.data ||
        container->rows < 0 || compressed)
        return error_raise(error, ERROR_INCONSISTENT, "container_damaged",
                           "its value is not a container file that deltaq wrote");
    return true;
}
