#include "base/limits.h"
#include "drafted.h"

static void the_document_is_found_by_its_name_or_the_keys(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{'customer_id':1,'id':2,'orderNo':3}", "orderNo"},
        {"{'event_id':'e1','id':2}", "id"},
        {"{'event_id':'e1','order':{'id':2}}", "/order/id"},
        {"7\t{'customer_id':7,'order_id':2}", "order_id"},
        {"7\t{'MANDT':'100','VBELN':'7'}", "VBELN"},
        {"{'VBELN':'7'}\t{'MANDT':'100','VBELN':'7'}", "VBELN"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Drafted) result = drafted(cases[i][0]);
        g_autofree char *line = g_strdup_printf("    document: %s\n", cases[i][1]);
        assert_contains(result->yaml, line);
    }
}

static void an_unclear_document_is_asked_for(G_GNUC_UNUSED void **state)
{
    const char *sample = "{'customer_id':1,'head':{'VBELN':'7'}}";
    g_autoptr(Drafted) unsaid = drafted_with(sample, NULL), wrong = drafted_with(sample, "VBELN");
    assert_contains(unsaid->error->hint, "--document");
    assert_contains(wrong->error->message, "no value at 'VBELN'");
    g_autoptr(Drafted) said = drafted_with(sample, "/head/VBELN");
    assert_all_fit(said);
    assert_contains(said->yaml, "key: [head_VBELN]");
}

static void rows_are_keyed_by_a_line_number_or_else_by_position(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{'sku':'a','line':1},{'sku':'b','line':2}", "key: [order_id, line]"},
        {"{'id':5},{'id':6}", "key: [order_id, id]"},
        {"{'order_id':1,'item_no':10}", "key: [order_id, item_no]"},
        {"{'line':1},{'line':1}", "key: [order_id, position]"},
        {"{'line':1},{'line':null}", "key: [order_id, position]"},
        {"{'product_id':1},{'product_id':2}", "position: _index"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *sample = g_strdup_printf("{'id':1,'items':[%s]}", cases[i][0]);
        g_autoptr(Drafted) result = drafted(sample);
        assert_contains(result->yaml, cases[i][1]);
        assert_contains(result->yaml, "order_id: /id\n");
    }
}

static void a_quantity_and_a_price_give_a_value_unless_there_is_one(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) without = drafted("{'id':1,'items':[{'qty':1.5,'price':{'amount':'9.95'}}]}");
    assert_contains(without->yaml, "line_value: {multiply: [qty, price/amount]}");
    assert_contains(without->yaml, "key_figures: [qty, line_value]");
    assert_type(without, 1, "line_value", DECIMAL(38, 8));
    g_autoptr(Drafted) with = drafted("{'id':1,'items':[{'qty':1,'price':2,'net':2}]}");
    assert_null(strstr(with->yaml, "line_value"));
}

static void versions_and_returns_are_only_suggested(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result = drafted("{'id':1,'revision':3,'type':'Credit Note','items':[{'amount':1}]}");
    assert_contains(result->yaml, "# version: revision\n");
    assert_contains(result->yaml, "# negate_when: {/type: \"Credit Note\"}\n");
}

static void a_row_never_takes_the_headers_figure(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result = drafted("{'id':1,'discount':9,'items':[{'discount':1},{}]}");
    assert_contains(result->yaml, "discount: ./discount\n");
}

static void odd_names_become_fields_and_stay_text_in_their_paths(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result =
        drafted("{'id':1,'Größe':1,'a/b~':2,'${HOME}':3,'x\\nname: y':4,'_mode':5,'mode':6,'2nd':7}");
    static const char *const lines[] = {"Grosse: \"Größe\"\n",  "a_b: \"a~1b~0\"\n",
                                        "HOME: \"$${HOME}\"\n", "x_name_y: \"x\\u000Aname: y\"\n",
                                        "mode_2: _mode\n",      "field_2nd: 2nd\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_contains(result->yaml, lines[i]);
}

static void strays_are_reported_and_spoil_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) lines = g_string_new("hello\n{'ping':true}\n");
    for (int i = 0; i < 20; i++)
        g_string_append_printf(lines, "{'id':%d}\n", i);
    g_autoptr(Drafted) result = drafted_with(lines->str, NULL);
    assert_int_equal(result->trial->fitting, 20);
    assert_contains(result->trial->misfits->pdata[1], "here: id: is missing");
}

static void what_is_past_a_limit_is_left_out(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) line = g_string_new("{'id':1");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(line, ",'list%d':[{'n':1}]", i);
    for (int i = 0; i < 10000; i++)
        g_string_append_printf(line, ",'é%d':1", i);
    g_autoptr(Drafted) result = drafted(g_string_append(line, "}")->str);
    assert_int_equal(result->draft->sketches->len, DRAFT_DATASOURCES_MAX);
    assert_int_equal(((Sketch *)result->draft->sketches->pdata[0])->columns->len, DRAFT_FIELDS_MAX);
    assert_contains(result->yaml, "# Left out 9742 more.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_document_is_found_by_its_name_or_the_keys),
        cmocka_unit_test(an_unclear_document_is_asked_for),
        cmocka_unit_test(rows_are_keyed_by_a_line_number_or_else_by_position),
        cmocka_unit_test(a_quantity_and_a_price_give_a_value_unless_there_is_one),
        cmocka_unit_test(versions_and_returns_are_only_suggested),
        cmocka_unit_test(a_row_never_takes_the_headers_figure),
        cmocka_unit_test(odd_names_become_fields_and_stay_text_in_their_paths),
        cmocka_unit_test(strays_are_reported_and_spoil_nothing),
        cmocka_unit_test(what_is_past_a_limit_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
