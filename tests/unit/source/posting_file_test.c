#include "base/limits.h"
#include "scratch.h"
#include "source/lines.h"
#include "source/posting_file.h"

#define FITS "{\"document\": \"1\", \"changes\": {\"item\": [{\"after\": {\"id\": 1}}]}}\n"
#define MISFIT "{\"document\": \"2\", \"changes\": {\"item\": [{\"after\": {\"id\": \"x\"}}]}}\n"

static Outbox *read_text(void **state, Encoding encoding, const char *text, Error **error)
{
    const char *schema =
        "{\"type\": \"record\", \"name\": \"I\", \"fields\": [{\"name\": \"id\", \"type\": \"int\"}]}";
    g_autoptr(Application) application = application_new("sales");
    Datasource *item = datasource_new("item", slice_of_text(schema), NULL);
    field_list_add(&item->key, 0);
    g_ptr_array_add(application->datasources, item);
    application->encoding = encoding;
    g_autofree char *path = scratch_write(state, "in.jsonl", text);
    return posting_file_read(application, path, error);
}

static void assert_refused(void **state, Encoding encoding, const char *text, const char *message)
{
    g_autoptr(Error) error = NULL;
    assert_null(read_text(state, encoding, text, &error));
    assert_contains(error->message, message);
    assert_contains(error->hint, "nothing was posted");
    assert_int_equal(error_exit_code(error), 1);
}

static void lines_lose_their_framing_and_keep_their_numbers(void **state)
{
    g_autofree char *long_line = g_strnfill(MIB, 'x');
    g_autofree char *text = g_strconcat("\xef\xbb\xbf"
                                        "a \r\n\r\n \t\n",
                                        long_line, "\r\nlast", NULL);
    g_autofree char *path = scratch_write(state, "lines", text);
    g_autoptr(Input) input = input_open(path, NULL, NULL);
    LineReader reader = {.input = input, .line_bytes_max = MIB};
    const char *expected[] = {"a ", long_line, "last"};
    const int numbers[] = {1, 4, 5};
    Slice line;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_true(line_reader_next(&reader, &line, NULL));
        assert_true(slice_equal(line, slice_of_text(expected[i])));
        assert_int_equal(reader.number, numbers[i]);
    }
    assert_true(line_reader_next(&reader, &line, NULL));
    assert_null(line.data);
}

static void a_line_that_is_no_posting_refuses_the_file(void **state)
{
    assert_refused(state, ENCODING_JSON, FITS "\n{\"document\": \"2\"", "in.jsonl:3: ");
    assert_refused(state, ENCODING_JSON, FITS "{\"changes\": {}}", "in.jsonl:2: ");
    assert_refused(state, ENCODING_JSON, "[]", "in.jsonl:1: ");
    g_autofree char *endless = g_strnfill(POSTING_BYTES_MAX + 1, '1');
    assert_refused(state, ENCODING_JSON, endless, "in.jsonl:1: the line is longer");
}

static void a_misfit_is_kept_as_json_but_cannot_become_avro(void **state)
{
    g_autoptr(Outbox) outbox = read_text(state, ENCODING_JSON, FITS MISFIT, NULL);
    assert_int_equal(outbox_count(outbox), 2);
    assert_refused(state, ENCODING_AVRO, FITS MISFIT, "in.jsonl:2: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(lines_lose_their_framing_and_keep_their_numbers),
        scratch_test(a_line_that_is_no_posting_refuses_the_file),
        scratch_test(a_misfit_is_kept_as_json_but_cannot_become_avro),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
