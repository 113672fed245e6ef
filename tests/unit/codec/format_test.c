#include "codec/format.h"

#include "rows.h"

#define FIELDS                                                                                               \
    "{'name':'text','type':['null','string']},{'name':'raw','type':'bytes'},{'name':'count','type':'int'},"  \
    "{'name':'amount','type':{'type':'bytes','logicalType':'decimal','precision':9,'scale':2}}"

static void check_file(Format kind, bool spreadsheet, const char *text, const char *raw, const char *expected)
{
    g_autofree char *schema = record_of(FIELDS);
    g_autoptr(Structure) structure = structure_parse(slice_of_text(schema), NULL);
    RowFormat format = {kind, spreadsheet, structure};
    g_auto(Buffer) bytes = {0};
    g_auto(Buffer) out = {0};
    Slice values[4];
    row_of(structure, (const char *[]){text, raw, "-3", "-1.5"}, 4, &bytes, values);
    if (kind != FORMAT_AVRO)
        format_put_header(&format, &out);
    format_put_row(&format, values, &out);
    assert_string_equal(text_of(&out), expected);
}

static void csv_is_exact_or_safe(G_GNUC_UNUSED void **state)
{
    static const char *const cells[][3] = {
        /* the text, for loaders, for spreadsheets */
        {NULL, "", ""},
        {"", "\"\"", "\"\""},
        {" Zoë-1 ", " Zoë-1 ", " Zoë-1 "},
        {"a,b", "\"a,b\"", "\"a,b\""},
        {"\"6\" nail", "\"\"\"6\"\" nail\"", "\"\"\"6\"\" nail\""},
        {"a\nb", "\"a\nb\"", "\"a\nb\""},
        {"\\.", "\"\\.\"", "\"\\.\""},
        {"a;=1", "a;=1", "\"a;=1\""},
        {"=1+1", "=1+1", "'=1+1"},
        {"+49", "+49", "'+49"},
        {"-5", "-5", "'-5"},
        {"@A1", "@A1", "'@A1"},
        {"\tx", "\tx", "\"'\tx\""},
        {"\rx", "\"\rx\"", "\"'\rx\""},
        {" \u00a0=1", " \u00a0=1", "' \u00a0=1"},
        {"=T(\"a\")", "\"=T(\"\"a\"\")\"", "\"'=T(\"\"a\"\")\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        g_autofree char *exact = g_strdup_printf("text,raw,count,amount\n%s,=,-3,-1.50", cells[i][1]);
        g_autofree char *safe = g_strdup_printf("\ufefftext,raw,count,amount\n%s,'=,-3,-1.50", cells[i][2]);
        check_file(FORMAT_CSV, false, cells[i][0], "=", exact);
        check_file(FORMAT_CSV, true, cells[i][0], "=", safe);
    }
}

static void json_is_one_object(G_GNUC_UNUSED void **state)
{
    check_file(FORMAT_JSONL, false, "a\"\n", "",
               "{\"text\":\"a\\\"\\n\",\"raw\":\"\",\"count\":-3,\"amount\":\"-1.50\"}");
    check_file(FORMAT_JSONL, false, NULL, "x",
               "{\"text\":null,\"raw\":\"x\",\"count\":-3,\"amount\":\"-1.50\"}");
}

static void avro_is_the_binary_encoding(G_GNUC_UNUSED void **state)
{
    check_file(FORMAT_AVRO, false, "hi", "x", "\x02\x04hi\x02x\x05\x04\xff\x6a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_is_exact_or_safe),
        cmocka_unit_test(json_is_one_object),
        cmocka_unit_test(avro_is_the_binary_encoding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
