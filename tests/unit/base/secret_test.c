#include "unit.h"

#include "base/secret.h"

static void assert_quoted(const char *words, const char *expected)
{
    g_autofree char *quoted = secret_quote(words);
    assert_string_equal(quoted, expected);
}

static void a_quote_has_no_spelling_of_a_secret(G_GNUC_UNUSED void **state)
{
    secret_add("p@ss/1");
    secret_add("zqx");
    assert_quoted("got p@ss/1, P%40SS%2f1 and 704073732f31.", "got ..., ... and ....");
    assert_quoted("zqx is no bazqxu", "... is no bazqxu");
    assert_quoted("it was cut at p@ss", "it was cut at ...");
    const char *const logins[] = {"a:p@ss/1", "ad:p@ss/1", "ada:p@ss/1", "ada:zqx"};
    for (size_t i = 0; i < G_N_ELEMENTS(logins); i++) {
        g_autofree char *encoded = g_base64_encode((const guchar *)logins[i], strlen(logins[i]));
        g_autofree char *words = g_strdup_printf("got <%s>", encoded);
        assert_quoted(words, "got <...>");
    }
}

static void a_quote_has_no_login_that_only_the_other_side_knows(G_GNUC_UNUSED void **state)
{
    assert_quoted("in UID=ada;Pwd={a;}}b};Port=1", "in UID=ada;Pwd=...;Port=1");
    assert_quoted("password='a b' host=erp", "password=... host=erp");
    assert_quoted("via http://ada:other@proxy/", "via http://ada:...@proxy/");
    assert_quoted("Bearer eyJ0.abc is old", "Bearer ... is old");
    assert_quoted("basic authentication failed", "basic authentication failed");
}

static void a_log_line_loses_only_long_secrets(G_GNUC_UNUSED void **state)
{
    secret_add("lane");
    secret_add("long secret");
    g_autofree char *line = secret_hide("lane 0: long secret, YWRhOmxvbmcgc2VjcmV0");
    assert_string_equal(line, "lane 0: ..., ...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quote_has_no_spelling_of_a_secret),
        cmocka_unit_test(a_quote_has_no_login_that_only_the_other_side_knows),
        cmocka_unit_test(a_log_line_loses_only_long_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
