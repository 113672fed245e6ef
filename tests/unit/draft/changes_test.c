#include "drafted.h"

static void postings_name_the_datasources(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result = drafted(
        "{'document':'7','changes':{'head':[{'after':{'plant':1,'vbeln':'7'}}],"
        "'item':[{'after':{'vbeln':'7','sku':'a','qty':1}},{'after':{'vbeln':'7','sku':'b','qty':1}}]}}\n"
        "{'document':'7','changes':{'item':[{'before':{'vbeln':'7','sku':'a','qty':1,'net value':2}}]}}");
    assert_int_equal(result->draft->input, INPUT_CHANGES);
    assert_contains(result->yaml, "key: [vbeln]\n");
    assert_contains(result->yaml, "key: [vbeln, sku]\n");
    assert_contains(result->yaml, "key_figures: [qty]\n");
    assert_contains(result->yaml, "# Left out net value: its name does not suit a field");
}

static void a_datasources_name_is_never_a_path(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result =
        drafted_with("{'document':1,'changes':{'../item':[{'after':{'id':1}}]}}", NULL);
    assert_contains(result->error->message, "here: no datasource can be drafted for '../item'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(postings_name_the_datasources),
        cmocka_unit_test(a_datasources_name_is_never_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
