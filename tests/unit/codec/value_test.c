/* Single quotes in these tables stand for double ones. */
#include "unit.h"

#include "codec/row.h"
#include "codec/value.h"

#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define MONEY "{'type':'bytes','logicalType':'decimal','precision':5,'scale':2}"

typedef struct {
    const char *type;
    const char *input;
    const char *expected; /* the value as JSON, or the error */
} Case;

static char *quoted(char *text)
{
    return g_strdelimit(text, "'", '"');
}

static Structure *structure_of(const char *type, Error **error)
{
    g_autofree char *schema =
        quoted(g_strdup_printf("{'type':'record','name':'R','fields':[{'name':'f','type':%s}]}", type));
    return structure_parse(slice_of_text(schema), error);
}

static void assert_outcome(const Structure *structure, Slice encoded, Error **error, const char *expected)
{
    Cursor cursor = cursor_of(encoded);
    Slice value;
    g_auto(Buffer) out = {0};
    if (*error == NULL && row_split(structure, &cursor, &value, error))
        row_value_put_json(structure, 0, value, &out);
    else
        buffer_append_text(&out, (*error)->message);
    buffer_append_byte(&out, 0);
    assert_string_equal(g_strdelimit((char *)out.data, "\"", '\''), expected);
}

static void json_values_are_converted_and_printed(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        {"'long'", "9007199254740993", "9007199254740993"},
        {"'long'", "9223372036854775808", "9223372036854775808 is out of range for long"},
        {"'int'", "5.0", "5"},
        {"'int'", "5.5", "5.5 is not an integer"},
        {"'int'", "'5'", "expected int, found the string '5'"},
        {"'int'", "null", "is null, but the field is not nullable"},
        {"['int','null']", "null", "null"},
        {"'boolean'", "true", "true"},
        {"'string'", "[]", "expected string, found an array"},
        {"'string'", "'\\u0000\\n\\ud83d\\ude00\\\\'", "'\\u0000\\n😀\\\\'"},
        {"'bytes'", "'\\u00ff\\u0001'", "'ÿ\\u0001'"},
        {"'bytes'", "'€'", "'€' is not bytes: it has a character above U+00FF"},
        {"'float'", "0.1", "0.1"},
        {"'float'", "1e39", "1e39 is out of range for float"},
        {"'double'", "5e-324", "5e-324"},
        {"'double'", "1e-400", "0"},
        {"'double'", "-1e400", "-1e400 is out of range for double"},
        {"'double'", "'+.5e1'", "5"},
        {"'double'", "'NaN'", "'NaN'"},
        {"'double'", "'1e'", "'1e' is not a number"},
        {"'double'", "'-Infinity'", "'-Infinity'"},
        {MONEY, "-1.5", "'-1.50'"},
        {MONEY, "'1.234'", "1.234 has more than 2 decimal places"},
        {MONEY, "1000", "1000 has more than 3 digits before the decimal point"},
        {"{'type':'enum','name':'E','symbols':['A']}", "'B'", "'B' is not a symbol of the enum"},
        {LOGICAL("int", "date"), "-1", "'1969-12-31'"},
        {LOGICAL("int", "date"), "'2011-02-29'", "'2011-02-29' is not a valid date like 2010-12-01"},
        {LOGICAL("int", "time-millis"), "'08:26:00.5'", "'08:26:00.500'"},
        {LOGICAL("int", "time-millis"), "'08:26:00.0001'",
         "'08:26:00.0001' has finer digits than time-millis holds"},
        {LOGICAL("long", "timestamp-micros"), "'2010-12-01 08:26:00'", "'2010-12-01T08:26:00Z'"},
        {LOGICAL("long", "timestamp-millis"), "'2010-12-01T00:26+01:30'", "'2010-11-30T22:56:00Z'"},
        {LOGICAL("long", "timestamp-nanos"), "'9999-12-31T00:00Z'",
         "'9999-12-31T00:00Z' is out of range for timestamp-nanos"},
        {LOGICAL("long", "local-timestamp-millis"), "'2010-12-01T08:26Z'",
         "'2010-12-01T08:26Z' has an offset, which local-timestamp-millis cannot hold"},
        {"{'type':'fixed','name':'U','size':16,'logicalType':'uuid'}",
         "'123E4567-e89b-12d3-a456-426614174000'", "'123e4567-e89b-12d3-a456-426614174000'"},
        {"{'type':'fixed','name':'D','size':12,'logicalType':'duration'}", "'P1Y2M1WT1M0.5S'",
         "'P14M7DT60.500S'"},
    };
    g_autoptr(Tokenizer) tokenizer = tokenizer_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        g_autoptr(Structure) structure = structure_of(cases[i].type, &error);
        g_autofree char *json = quoted(g_strdup_printf("{'f': %s }", cases[i].input));
        const Token *object = token_parse(tokenizer, slice_of_text(json), &error);
        assert_no_error(error);
        g_auto(Buffer) encoded = {0};
        value_from_token(structure_fields(structure), object + 2, false, &encoded, &error);
        assert_outcome(structure, buffer_slice(&encoded), &error, cases[i].expected);
    }
}

static void bad_avro_values_are_refused(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        {"'string'", "\x01", "f: the length -1 is negative"},
        {"'bytes'", "\xfe\xff\xff\xff\x0f", "f: the length 2147483647 goes past the end of the data"},
        {"'string'", "\x04\xc0\x80", "f: the text is not valid UTF-8"},
        {"'boolean'", "\x02", "f: the byte 2 is not a boolean"},
        {"'int'", "\x80\x80\x80\x80\x10", "f: 2147483648 is out of range for int"},
        {"'long'", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", "f: the data is cut short or malformed"},
        {"['null','int']", "\x04", "f: the union has no branch 2"},
        {"['int']", "\x01", "f: the union has no branch -1"},
        {"{'type':'enum','name':'E','symbols':['A']}", "\x02", "f: 1 is out of range for enum"},
        {MONEY, "\x06\x01\x86\xa0", "f: the bytes are not a decimal of at most 5 digits"},
        {LOGICAL("string", "uuid"), "\x02x", "f: the text is not a UUID"},
        {LOGICAL("int", "time-millis"), "\x01", "f: -1 is out of range for time-millis"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        g_autoptr(Structure) structure = structure_of(cases[i].type, &error);
        assert_outcome(structure, slice_of_text(cases[i].input), &error, cases[i].expected);
    }
}

static void unfit_schemas_are_refused(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"{'type':'array','items':'int'}", "field f: an array is not allowed in a flat record"},
        {"['null','R']", "field f: recursion is not allowed in a flat record"},
        {"['int','string']", "field f: a union must be one type"},
        {"'date'", "field f: unknown type"},
        {"'int'},{'name':'f','type':'int'", "field f: is defined twice"},
        {"'int','default':'x'", "field f: default: expected int"},
        {LOGICAL("string", "uuid") ",'default':''", "field f: default: the text is not a UUID"},
        {MONEY ",'default':'0.00'", "takes a decimal's default as bytes"},
        {"{'type':'bytes','logicalType':'decimal','precision':39}", "must be an integer from 1 to 38"},
        {"{'type':'fixed','name':'F','size':1,'logicalType':'decimal','precision':3}", "needs a size of 2"},
        {"'int',", "not valid JSON"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        assert_null(structure_of(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
        assert_int_equal(error->kind, ERROR_USAGE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_values_are_converted_and_printed),
        cmocka_unit_test(bad_avro_values_are_refused),
        cmocka_unit_test(unfit_schemas_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
