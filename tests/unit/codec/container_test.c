#include "codec/container.h"

#include "unit.h"

static Buffer two_rows(void)
{
    Buffer file = {0};
    container_put_header(&file, "\"long\"");
    container_put_block_start(&file, 2, 2);
    buffer_append_text(&file, "\x02\x04");
    container_put_block_end(&file);
    return file;
}

static void a_whole_file_gives_its_schema_and_rows_and_no_part_of_one_does(G_GNUC_UNUSED void **state)
{
    g_auto(Buffer) file = two_rows();
    Container container;
    assert_true(container_parse(buffer_slice(&file), &container, NULL));
    assert_true(slice_equal(container.schema, slice_of_text("\"long\"")));
    assert_true(slice_equal(container.bytes, slice_of_text("\x02\x04")));
    assert_int_equal(container.rows, 2);
    for (size_t size = 0; size < file.size; size++)
        assert_false(container_parse(slice_of(file.data, size), &container, NULL));
}

static void a_newer_format_is_refused(G_GNUC_UNUSED void **state)
{
    g_auto(Buffer) file = two_rows();
    char *key = memmem(file.data, file.size, "deltaq.format", strlen("deltaq.format"));
    key[strlen("deltaq.format") + 1] = '2';
    g_autoptr(Error) error = NULL;
    assert_false(container_parse(buffer_slice(&file), &(Container){0}, &error));
    assert_int_equal(error->kind, ERROR_REFUSED);
    assert_string_equal(error->message, "it has format 2, and this deltaq reads 1");
}

static void a_file_that_names_a_codec_is_not_ours(G_GNUC_UNUSED void **state)
{
    g_auto(Buffer) file = two_rows();
    char *codec = memmem(file.data, file.size, "null", strlen("null"));
    codec[0] = 'p';
    assert_false(container_parse(buffer_slice(&file), &(Container){0}, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_file_gives_its_schema_and_rows_and_no_part_of_one_does),
        cmocka_unit_test(a_newer_format_is_refused),
        cmocka_unit_test(a_file_that_names_a_codec_is_not_ours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
