#include "drafted.h"
#include "scratch.h"

static Samples *read_text(void **state, const char *text, Error **error)
{
    g_autofree char *path = scratch_write(state, "s.json", text);
    Samples *samples = samples_new(3, 1, NULL);
    samples_read_file(samples, path, error);
    return samples;
}

static void objects_are_found_in_any_layout(void **state)
{
    static const struct {
        const char *text;
        guint count;
        bool postable;
    } cases[] = {
        {"{\"a\":1}\n\n{\"a\":\"}\\\"\"}", 2, true},
        {"\xef\xbb\xbf{\"a\":1}\r\n{\"a\":2}\r\n", 2, true},
        {"{\"a\":1}\n{\"a\":2}\n{\"a\":3}\nnot read", 3, true},
        {"[\n {\"a\": 1},\n {\"a\": {}}\n]\n", 2, false},
        {"{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n", 2, false},
        {"{\"a\":1}\nnull\n{\"a\":2}\n", 2, false},
        {"{\"a\":1},\n{\"a\":2}\n", 2, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        g_autoptr(Samples) samples = read_text(state, cases[i].text, &error);
        assert_no_error(error);
        assert_int_equal(samples->list->len, cases[i].count);
        assert_int_equal(samples->postable, cases[i].postable);
        assert_string_equal(sampled_text(token_member(sample_at(samples, 0)->object, "a")), "1");
    }
}

static void any_other_file_is_refused_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"", "s.json holds no samples"},
        {"[]", "s.json holds no samples"},
        {"id,amount\n1,2\n", "s.json:1: "},
        {"{\"a\":1}\n\n{\"a\":", "s.json:3: "},
        {"{\"a\":1}\n{\"a\":\"\xff\"}", "s.json:2: "},
        {"Obj\1....", "an Avro container file"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        samples_free(read_text(state, cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
        assert_non_null(error->hint);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(objects_are_found_in_any_layout),
        scratch_test(any_other_file_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
