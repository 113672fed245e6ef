#include "unit.h"

#include "base/shell.h"

static void a_shell_reads_each_word_back(G_GNUC_UNUSED void **state)
{
    const char *texts[] = {"sales_item", "", "a b", "it's", "`echo x`", "$(echo x)", "a\nb\\", "*;\"", "äf"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *word = shell_word(texts[i]), *output = NULL;
        g_autofree char *script = g_strdup_printf("printf '[%%s]' %s end", word);
        g_autofree char *expected = g_strdup_printf("[%s][end]", texts[i]);
        assert_null(strpbrk(word, "` \n"));
        assert_true(g_spawn_sync(NULL, (char *[]){"bash", "-c", script, NULL}, NULL, G_SPAWN_SEARCH_PATH,
                                 NULL, NULL, &output, NULL, NULL, NULL));
        assert_string_equal(output, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_shell_reads_each_word_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
