#include "source/avro_blocks.h"

#include "hex.h"
#include "scratch.h"

#define ROWS "abababababab"
/* Two literal bytes and a copy of ten, then the CRC-32. */
#define SNAPPY "0c 04 6162 19 02 bb8bdf1c"
#define DEFLATE "4b4c4a844300"

/* The block's bytes, or "!" and the error. */
static void assert_unpacks(void **state, const char *codec, const char *hex, const char *expected)
{
    g_auto(Buffer) file = {0}, block = {0};
    put_hex(&block, hex);
    buffer_append_text(&file, "Obj\1\4\26avro.schema\2s\24avro.codec");
    binary_put_bytes(&file, slice_of_text(codec));
    binary_put_long(&file, 0);
    container_put_block_end(&file);
    container_put_block_start(&file, 1, block.size);
    buffer_append(&file, buffer_slice(&block));
    container_put_block_end(&file);
    g_autofree char *path = g_build_filename(*state, "rows.avro", NULL);
    assert_true(g_file_set_contents(path, (const char *)file.data, (gssize)file.size, NULL));

    g_autoptr(Input) input = input_open(path, NULL, NULL);
    g_auto(AvroBlocks) blocks = {.input = input};
    g_autoptr(Error) error = NULL;
    Slice bytes = {0};
    bool read = avro_blocks_open(&blocks, &error) && avro_blocks_next(&blocks, &(int64_t){0}, &bytes, &error);
    g_autofree char *found =
        read ? g_strdup_printf("%.*s", SLICE_ARGS(bytes)) : g_strconcat("!", error->message, NULL);
    assert_true(read ? g_str_equal(found, expected) : g_str_has_prefix(found, expected));
}

static void snappy_is_unpacked_and_checked(void **state)
{
    assert_unpacks(state, "snappy", SNAPPY, ROWS);
    assert_unpacks(state, "snappy", "0c 04 6163 19 02 bb8bdf1c", "!a block is damaged");
    assert_unpacks(state, "snappy", "0c 04 6162 19 03 bb8bdf1c", "!a block is damaged");
    assert_unpacks(state, "snappy", "00", "!a block is damaged");
}

static void deflate_is_unpacked(void **state)
{
    assert_unpacks(state, "deflate", DEFLATE, ROWS);
    assert_unpacks(state, "deflate", DEFLATE "1dba04", ROWS);
    assert_unpacks(state, "deflate", "07", "!a block is damaged");
}

static void another_codec_is_named(void **state)
{
    assert_unpacks(state, "zstandard", "00", "!its codec, zstandard, is not supported");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(snappy_is_unpacked_and_checked),
        scratch_test(deflate_is_unpacked),
        scratch_test(another_codec_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
