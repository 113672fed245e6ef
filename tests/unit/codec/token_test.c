/* The tokenizer checks much of JSON's grammar itself, so jansson judges the same damaged texts. */
#include "unit.h"

#include <jansson.h>

#include "codec/token.h"

enum {
    ROUNDS = 50000,
    EDITS_MAX = 3
};

static void damage(GRand *random, GString *text)
{
    static const char alphabet[] = "{}[]\":, \n\\0159-+.tnx";
    for (int edits = g_rand_int_range(random, 0, EDITS_MAX); edits >= 0; edits--) {
        gssize at = g_rand_int_range(random, 0, (gint32)text->len);
        if (g_rand_boolean(random))
            g_string_erase(text, at, 1);
        if (g_rand_boolean(random))
            g_string_insert_c(text, at, alphabet[g_rand_int(random) % (sizeof alphabet - 1)]);
    }
}

static void syntax_is_judged_as_jansson_does(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Tokenizer) tokenizer = tokenizer_new();
    for (int i = 0; i < ROUNDS; i++) {
        g_autoptr(GString) text = g_string_new("{\"a\":[-1.5,\"b\",{},[null]],\"c\" : {\"d\":0,\"\":\"f\"}}");
        damage(random, text);
        json_auto_t *json = json_loadb(text->str, text->len, 0, NULL);
        bool accepted = token_parse(tokenizer, slice_of(text->str, text->len), NULL) != NULL;
        if (accepted != json_is_object(json))
            fail_msg("wrongly %s: %s", accepted ? "accepted" : "refused", text->str);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_is_judged_as_jansson_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
