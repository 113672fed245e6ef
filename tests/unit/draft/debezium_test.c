#include "drafted.h"

#define SOURCE(table) "'source':{'name':'shop','db':'erp','schema':'public','table':'" table "'}"
#define TIME(type, name) "'type':'" type "','name':'io.debezium.time." name "'"
#define CONNECT_DECIMAL "'type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':"

static void a_wrapper_declares_the_types(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"amount", CONNECT_DECIMAL "{'scale':'4','connect.decimal.precision':'12'}", "'EtaH'",
         DECIMAL(12, 4)},
        {"amount", CONNECT_DECIMAL "{'scale':'2','connect.decimal.precision':'65'}", "null", DECIMAL(38, 2)},
        {"amount", "'type':'struct','name':'io.debezium.data.VariableScaleDecimal'",
         "{'scale':20,'value':'EtaH'}", DECIMAL(38, 12)},
        {"amount", "'type':'struct','name':'io.debezium.data.VariableScaleDecimal'",
         "{'scale':0,'value':'DJ8snNBGdO3qQAAAAA=='}", DECIMAL(38, 6)},
        {"x", TIME("int32", "Time"), "86400000", "'long'"},
        {"amount", "'type':'string'", "'1.50'", DECIMAL(18, 4)},
        {"amount", "'type':'double'", "1.5", DECIMAL(18, 4)},
        {"amount", "'type':'int32'", "1", "'long'"},
        {"x", "'type':'double'", "'NaN'", "'double'"},
        {"x", "'type':'string'", "'2024-03-01'", "'string'"},
        {"x", "'type':'bytes'", "'/w=='", "'bytes'"},
        {"x", "'type':'boolean'", "null", "'boolean'"},
        {"x", TIME("int32", "Date"), "19783", LOGICAL("int", "date")},
        {"x", TIME("int32", "Time"), "1000", LOGICAL("int", "time-millis")},
        {"x", TIME("int64", "MicroTimestamp"), "-6795364578871000",
         LOGICAL("long", "local-timestamp-micros")},
        {"x", TIME("string", "ZonedTimestamp"), "'infinity'", LOGICAL("long", "timestamp-micros")},
        {"x", TIME("int64", "MicroDuration"), "5", "'long'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *event = g_strdup_printf("{'schema':{'fields':[{'field':'after','fields':[{'field':'"
                                                 "id','type':'int32'},{'field':'%s',%s}]}]},"
                                                 "'payload':{'op':'c','after':{'id':1,'%s':%s}}}",
                                                 cases[i][0], cases[i][1], cases[i][0], cases[i][2]);
        g_autoptr(Drafted) result = drafted(event);
        assert_type(result, 0, cases[i][0], cases[i][3]);
        assert_null(strstr(result->yaml, "decimals:"));
    }
}

static void without_one_they_are_guessed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result =
        drafted("{'op':'r','after':{'id':1,'net':'1.50','tax':{'scale':0,'value':'/w=='},'due_date':19783,"
                "'created_at':1709285400000000}}");
    assert_contains(result->yaml, "\n    decimals: string\n");
    assert_contains(result->yaml, "key_figures: [net, tax]\n");
    assert_contains(result->yaml, "time_units:\n          created_at: us\n");
    assert_type(result, 0, "due_date", LOGICAL("int", "date"));
}

static void a_decimal_in_base64_is_not_given_a_scale(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result = drafted("{'op':'c','after':{'id':1,'amount':'EtaH'}}");
    assert_type(result, 0, "amount", "'string'");
    assert_contains(result->yaml, "# amount may be a decimal in base64");
}

static void the_key_is_that_of_the_messages(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result =
        drafted("{'schema':{},'payload':{'b':2,'a':1}}\t{'op':'c','after':{'id':0,'a':1,'b':2}}\n"
                "{'b':2,'a':1}\t{'op':'d','before':{'id':0,'a':1,'b':2},'after':null}");
    assert_contains(result->yaml, "key: [b, a]\n");
}

static void a_file_may_hold_several_tables(G_GNUC_UNUSED void **state)
{
    static const char *const events[] = {"{'op':'c','after':{'id':1}," SOURCE("orders") "}",
                                         "{'op':'c','after':{'order_id':1,'line':1}," SOURCE("../lines") "}"};
    g_autoptr(Samples) samples = samples_new(2, 1, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        g_autofree char *json = g_strdelimit(g_strdup(events[i]), "'", '"');
        samples_add(samples, "here", &(Message){.value = slice_of_text(json)}, NULL);
    }
    const DraftOptions options = {.name = "deltaq", .origin = "events.jsonl"};
    g_autoptr(Draft) draft = draft_new(samples, &options, NULL);
    g_autofree char *yaml = draft_configuration(draft);
    static const char *const lines[] = {"\n  shop:\n", "topic: shop.public.orders\n", "schema: lines.avsc\n",
                                        "key: [order_id, line]\n", "# transaction_topic: shop.transaction\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_contains(yaml, lines[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrapper_declares_the_types),
        cmocka_unit_test(without_one_they_are_guessed),
        cmocka_unit_test(a_decimal_in_base64_is_not_given_a_scale),
        cmocka_unit_test(the_key_is_that_of_the_messages),
        cmocka_unit_test(a_file_may_hold_several_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
