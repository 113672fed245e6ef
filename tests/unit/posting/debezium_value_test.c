#include "debezium.h"

#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define DATE LOGICAL("int", "date")
#define TIME_MS LOGICAL("int", "time-millis")
#define TIME_US LOGICAL("long", "time-micros")
#define STAMP_MS LOGICAL("long", "timestamp-millis")
#define STAMP_US LOGICAL("long", "timestamp-micros")
#define STAMP_NS LOGICAL("long", "timestamp-nanos")
#define LOCAL_US LOGICAL("long", "local-timestamp-micros")
#define DURATION "{'type':'fixed','name':'Span','size':12,'logicalType':'duration'}"

#define PLAIN(type) "'type':'" type "'"
#define CONNECT(type, name) PLAIN(type) ",'name':'org.apache.kafka.connect.data." name "'"
#define DATA(type, name) PLAIN(type) ",'name':'io.debezium.data." name "'"
#define TIME(type, name) PLAIN(type) ",'name':'io.debezium.time." name "'"
#define SCALED(scale) CONNECT("bytes", "Decimal") ",'parameters':{'scale':'" #scale "'}"
#define BITS(length) DATA("bytes", "Bits") ",'parameters':{'length':'" #length "'}"

enum {
    FIELD,
    COLUMN, /* its Connect schema; NULL for a message with none */
    VALUE,
    OUTCOME, /* the field's text, `=` if it keeps its stored value, or `!` and a part of the reason */
    SETTING, /* base64, string, ms, us or ns, if any */
};

typedef const char *const Case[SETTING + 1];

static void configure(Application *application, const char *setting)
{
    application->decimals = g_str_equal(setting, "base64")   ? DECIMALS_BASE64
                            : g_str_equal(setting, "string") ? DECIMALS_STRING
                                                             : DECIMALS_UNSAID;
    datasource_at(application, 0)->mapping->fields[1].time_places = g_str_equal(setting, "ms")   ? 3
                                                                    : g_str_equal(setting, "us") ? 6
                                                                    : g_str_equal(setting, "ns") ? 9
                                                                                                 : 0;
}

static char *message_of(const char *column, const char *value)
{
    g_autofree char *event = g_strdup_printf("{'op':'c','after':{'id':1,'v':%s}}", value);
    g_autofree char *wrapped =
        column == NULL
            ? NULL
            : g_strdup_printf(
                  "{'schema':{'fields':[{'field':'after','fields':[{%s,'field':'v'}]}]},'payload':%s}",
                  column, event);
    return quoted(wrapped ? wrapped : event);
}

static void check_in(const Application *application, Case c)
{
    g_autofree char *json = message_of(c[COLUMN], c[VALUE]);
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    /* The second time, the schema is known. */
    for (int round = 0; round < 2; round++) {
        g_auto(Buffer) got = {0};
        g_autoptr(Error) error = NULL;
        Posting posting;
        if (!posting_read(reader, &(Message){TOPIC, .value = slice_of_text(json)}, &posting, &error))
            buffer_printf(&got, "1,!%s", error->message);
        else if (posting.state->unavailable.size > 0)
            buffer_append_text(&got, "1,=");
        else
            put_row_text(datasource_at(application, 0)->structure, posting.groups[0].bytes, &got);
        const char *text = text_of(&got) + 2;
        g_autofree char *wanted = quoted(c[OUTCOME]);
        if (wanted[0] == '!' ? text[0] != '!' || strstr(text, wanted + 1) == NULL
                             : !g_str_equal(text, wanted))
            fail_msg("%s of %s into %s gives %s, not %s", c[VALUE], c[COLUMN] ? c[COLUMN] : "no schema",
                     c[FIELD], text, wanted);
    }
}

static void check_all(Case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *const *c = cases[i];
        g_autofree char *fields =
            g_strdup_printf("{'name':'id','type':'int'},{'name':'v','type':['null',%s]}", c[FIELD]);
        g_autoptr(Application) application = table_of(fields);
        configure(application, c[SETTING] ? c[SETTING] : "");
        check_in(application, c);
    }
}

static void decimals_are_exact_in_every_mode(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        {DECIMAL(9, 0), SCALED(0), "'/w=='", "-1"},
        {DECIMAL(9, 4), SCALED(4), "'EtaH'", "123.4567"},
        {DECIMAL(9, 6), SCALED(4), "'EtaH'", "123.456700", "string"},
        {DECIMAL(9, 2), SCALED(4), "'EtaH'", "!has more than 2 decimal places"},
        {DECIMAL(9, 0), SCALED(-2), "'DA=='", "1200"},
        {DECIMAL(9, 4), SCALED(4), "123.4567", "123.4567"},
        {DECIMAL(20, 0), SCALED(0), "'AP//////////'", "18446744073709551615"},
        {"'long'", SCALED(0), "'AP//////////'", "!out of range"},
        {"'double'", SCALED(4), "'EtaH'", "123.4567"},
        {"'string'", SCALED(4), "'EtaH'", "123.4567"},
        {DECIMAL(9, 4), SCALED(4), "'Eta*'", "!is not base64"},
        {DECIMAL(9, 4), SCALED(4), "'EtaHA'", "!is not base64"},
        {DECIMAL(9, 4), SCALED(4), "''", "!is not a decimal"},
        {DECIMAL(38, 0), SCALED(0), "'AQAAAAAAAAAAAAAAAAAAAAAA'", "!is not a decimal of up to 38 digits"},
        {DECIMAL(9, 4), CONNECT("bytes", "Decimal"), "'EtaH'", "!is no number", "base64"},
        {DECIMAL(19, 2), PLAIN("string"), "'12345678901234567.89'", "12345678901234567.89", "base64"},
        {DECIMAL(19, 2), PLAIN("double"), "12345678901234567.89", "12345678901234567.89"},
        {DECIMAL(9, 2), PLAIN("string"), "'NAN'", "!is not a decimal number"},
        {"'double'", PLAIN("string"), "'NEGATIVE_INFINITY'", "-Infinity"},
        {"'float'", NULL, "'NaN'", "NaN"},
        {DECIMAL(12, 6), DATA("struct", "VariableScaleDecimal"), "{'scale':4,'value':'EtaH'}", "123.456700"},
        {DECIMAL(9, 1), NULL, "{'value':'/w==','scale':1}", "-0.1"},
        {DECIMAL(9, 1), NULL, "{'scale':50,'value':'AA=='}", "0.0"},
        {"'string'", NULL, "{'scale':4,'value':'EtaH'}", "123.4567"},

        {DECIMAL(9, 0), NULL, "'/w=='", "-1", "base64"},
        {DECIMAL(9, 4), NULL, "'EtaH'", "123.4567", "base64"},
        {DECIMAL(9, 0), NULL, "'1234'", "1234", "string"},
        {DECIMAL(9, 0), NULL, "'1234'", "-2658824", "base64"},
        {DECIMAL(9, 0), NULL, "'1234'", "!`decimals`"},
        {DECIMAL(9, 1), NULL, "'12.5'", "12.5"},
        {DECIMAL(9, 1), NULL, "'12.5'", "!is not base64", "base64"},
        {DECIMAL(9, 1), NULL, "12.5", "12.5"},
        {"'long'", NULL, "'AQ=='", "1", "base64"},
        {"'double'", NULL, "'EtaH'", "!unknown scale", "base64"},
        {"'long'", NULL, "9007199254740993", "9007199254740993"},
    };
    check_all(cases, G_N_ELEMENTS(cases));
}

static void times_take_their_unit_from_the_schema_or_the_configuration(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        {DATE, TIME("int32", "Date"), "19782", "2024-02-29"},
        {DATE, CONNECT("int32", "Date"), "-1", "1969-12-31"},
        {DATE, NULL, "19782", "2024-02-29"},
        {DATE, NULL, "1709195160123", "!counts days"},
        {DATE, TIME("int64", "Timestamp"), "5", "!is a timestamp by"},
        {DATE, TIME("int32", "Year"), "2024", "!is a plain number"},
        {"'int'", TIME("int32", "Year"), "2024", "2024"},
        {TIME_US, TIME("int32", "Time"), "30360123", "08:26:00.123"},
        {TIME_US, CONNECT("int32", "Time"), "30360123", "08:26:00.123"},
        {TIME_US, TIME("int64", "MicroTime"), "30360123456", "08:26:00.123456"},
        {TIME_US, TIME("int64", "NanoTime"), "30360123456000", "08:26:00.123456"},
        {TIME_MS, TIME("int64", "MicroTime"), "30360123456", "!finer digits"},
        {TIME_US, TIME("int64", "MicroTime"), "86400000000", "!not within a day"},
        {TIME_US, TIME("int64", "MicroTime"), "-1", "!not within a day"},
        {"'long'", TIME("int64", "MicroTime"), "-3020399000000", "-3020399000000"},
        {DURATION, TIME("int64", "MicroTime"), "3020399000000", "P0M34DT82799.000S"},
        {TIME_US, TIME("string", "ZonedTime"), "'06:26:00.123456Z'", "06:26:00.123456"},
        {TIME_US, NULL, "30360123", "08:26:00.123", "ms"},
        {TIME_US, NULL, "30360123", "!`time_units`"},

        {STAMP_US, TIME("int64", "MicroTimestamp"), "-6795364578871000", "1754-08-30T22:43:41.129Z"},
        {STAMP_US, NULL, "-6795364578871000", "1754-08-30T22:43:41.129Z", "us"},
        {STAMP_MS, NULL, "-6795364578871000000", "1754-08-30T22:43:41.129Z", "ns"},
        {STAMP_US, NULL, "-6795364578871000", "!`time_units`"},
        {STAMP_US, TIME("int64", "Timestamp"), "-1", "1969-12-31T23:59:59.999Z", "ns"},
        {LOCAL_US, CONNECT("int64", "Timestamp"), "1709195160123", "2024-02-29T08:26:00.123"},
        {STAMP_NS, TIME("int64", "NanoTimestamp"), "1", "1970-01-01T00:00:00.000000001Z"},
        {STAMP_US, TIME("int64", "NanoTimestamp"), "1", "!finer digits"},
        {STAMP_US, PLAIN("int64"), "1", "1970-01-01T00:00:00.001Z", "ms"},
        {STAMP_US, PLAIN("int64"), "1", "!`time_units`"},
        {STAMP_US, TIME("int64", "Timestamp"), "1.5", "!expected a whole number"},
        {"'string'", TIME("int64", "Timestamp"), "1709195160123", "2024-02-29T08:26:00.123"},
        {"'string'", TIME("int32", "Date"), "19782", "2024-02-29"},
        {STAMP_US, TIME("string", "ZonedTimestamp"), "'2024-02-29T08:26:00.5+02:00'",
         "2024-02-29T06:26:00.500Z"},
        {STAMP_US, NULL, "'+12000-01-01T00:00:00Z'", "+12000-01-01T00:00:00Z"},
        {DATE, TIME("string", "IsoDate"), "'2024-02-29Z'", "2024-02-29"},
        {TIME_MS, TIME("string", "IsoTime"), "'08:26:00.123Z'", "08:26:00.123"},
        {LOCAL_US, TIME("string", "IsoTimestamp"), "'2024-02-29T08:26:00Z'", "2024-02-29T08:26:00"},

        {DURATION, TIME("string", "Interval"), "'P1Y2M3DT4H5M6.78S'", "P14M3DT14706.780S"},
        {DURATION, TIME("int64", "MicroDuration"), "37091106780000", "P0M429DT25506.780S"},
        {DURATION, TIME("int64", "NanoDuration"), "1000000", "P0M0DT0.001S"},
        {DURATION, TIME("int64", "MicroDuration"), "-1000", "!is not a valid duration"},
        {"'string'", TIME("int64", "MicroDuration"), "-1000", "-P0DT0.001000S"},

        {DATE, TIME("struct", "StructuredDate"), "{'year':-43,'month':3,'day':15}", "-0043-03-15"},
        {DATE, NULL, "{'year':0,'month':0,'day':0,'specialValue':null}", "!is not a valid date"},
        {TIME_MS, NULL, "{'hour':8,'minute':26,'second':0,'nanos':5000000}", "08:26:00.005"},
        {STAMP_US, NULL,
         "{'year':2024,'month':2,'day':29,'hour':8,'minute':26,'second':1,'nanos':0,'offsetSeconds':-5400}",
         "2024-02-29T09:56:01Z"},
        {DURATION, NULL, "{'years':1,'months':2,'days':3,'hours':0,'minutes':1,'seconds':2,'nanos':0}",
         "P14M3DT62.000S"},
        {DATE, NULL, "{'x':1}", "!expected date"},
    };
    check_all(cases, G_N_ELEMENTS(cases));
}

static void infinities_become_the_ends_of_the_calendar(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        {DATE, TIME("int32", "Date"), "2146033979", "9999-12-31"},
        {DATE, NULL, "-2147472692", "9999-12-31"},
        {DATE, NULL, "-2147472691", "0001-01-01"},
        {DATE, NULL, "'-5877611-06-22Z'", "0001-01-01"},
        {DATE, NULL, "{'year':null,'specialValue':'POSITIVE_INFINITY'}", "9999-12-31"},
        {STAMP_US, TIME("int64", "MicroTimestamp"), "9223372036854775807", "9999-12-31T23:59:59.999999Z"},
        {STAMP_US, TIME("int64", "MicroTimestamp"), "-9223372036832400000", "0001-01-01T00:00:00Z"},
        {STAMP_MS, TIME("int64", "Timestamp"), "9223372036825200000", "9999-12-31T23:59:59.999Z"},
        {LOCAL_US, TIME("int64", "NanoTimestamp"), "-9223372036854775808", "0001-01-01T00:00:00"},
        {STAMP_NS, TIME("string", "ZonedTimestamp"), "'infinity'", "2262-04-11T23:47:16.854775807Z"},
        {STAMP_NS, NULL, "'-infinity'", "1677-09-21T00:12:43.145224192Z"},
        {STAMP_US, NULL, "'+294247-01-10T04:00:25.2Z'", "9999-12-31T23:59:59.999999Z"},
        {"'string'", TIME("int32", "Date"), "-2147472691", "-infinity"},
    };
    check_all(cases, G_N_ELEMENTS(cases));
}

static void bytes_bits_and_texts_fit_the_fields_that_can_hold_them(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        {"'bytes'", PLAIN("bytes"), "'Qf8Q'", "Aÿ\x10"},
        {"'bytes'", NULL, "'Qf8='", "Aÿ"},
        {"'bytes'", NULL, "''", ""},
        {"'bytes'", PLAIN("string"), "'41ff'", "!binary.handling.mode=bytes"},
        {"'string'", PLAIN("string"), "'41ff'", "41ff"},
        {"'string'", PLAIN("bytes"), "'Qf8='", "Qf8="},
        {"{'type':'fixed','name':'Two','size':2}", PLAIN("bytes"), "'QQ=='", "!has 1 bytes, not 2"},
        {"'int'", BITS(12), "'Awo='", "2563"},
        {"'int'", BITS(12), "''", "0"},
        {DECIMAL(20, 0), BITS(64), "'//////////8='", "18446744073709551615"},
        {"'string'", BITS(12), "'Awo='", "101000000011"},
        {"'string'", BITS(12), "'AQ=='", "000000000001"},
        {"'string'", BITS(2147483647), "'Ew=='", "00010011"},
        {"'boolean'", PLAIN("int16"), "1", "true"},
        {"'boolean'", NULL, "2", "!expected boolean"},
        {"'int'", PLAIN("boolean"), "false", "0"},
        {LOGICAL("string", "uuid"), DATA("string", "Uuid"), "'0f8fad5b-d9cb-469f-a165-70867728950e'",
         "0f8fad5b-d9cb-469f-a165-70867728950e"},
        {LOGICAL("string", "uuid"), NULL, "'ZRrtCDkPSJOy8TaSPnt0AA=='",
         "651aed08-390f-4893-b2f1-36923e7b7400"},
        {"{'type':'enum','name':'E','symbols':['red']}", DATA("string", "Enum"), "'red'", "red"},
        {"{'type':'enum','name':'E','symbols':['red']}", DATA("string", "Enum"), "'blue'", "!not a symbol"},
        {"'string'", DATA("string", "EnumSet"), "'a,b'", "a,b"},
        {"'string'", DATA("string", "Json"), "'{\\'a\\': 1.10}'", "{'a': 1.10}"},
        {"'string'", DATA("string", "Xml"), "'<a/>'", "<a/>"},
        {"'string'", DATA("string", "Ltree"), "'a.b'", "a.b"},
        {"'string'", PLAIN("array"), "[1.10, null, 'a\\n', {'b': [true]}]",
         "[1.10,null,'a\\n',{'b':[true]}]"},
        {"'string'", PLAIN("int64"), "7", "7"},
        {"'int'", PLAIN("array"), "[1]", "!expected int, found an array"},
        {"'int'", PLAIN("int32") ",'default':7", "null", "null"},
    };
    check_all(cases, G_N_ELEMENTS(cases));
}

static void the_placeholder_of_a_large_value_is_known_in_every_form(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        {"'string'", NULL, "'__debezium_unavailable_value'", "="},
        {"'bytes'", PLAIN("bytes"), "'X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=='", "="},
        {"'string'", NULL, "['__debezium_unavailable_value']", "="},
        {"'string'", NULL, "['X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==']", "="},
        {"'string'", NULL, "['b68a35a7-17ad-35b3-af2a-ae46edb4545a']", "="},
        {"'string'", NULL,
         "[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,"
         "101]",
         "="},
        {"'string'", NULL, "{'__debezium_unavailable_value':'__debezium_unavailable_value'}", "="},
        {"'string'", NULL, "'{\\'__debezium_unavailable_value\\':\\'__debezium_unavailable_value\\'}'", "="},
        {"'string'", NULL, "'__debezium_unavailable_value!'", "__debezium_unavailable_value!"},
    };
    check_all(cases, G_N_ELEMENTS(cases));
}

static FieldSource *take_from(Application *application, const char *path)
{
    Mapping *mapping = datasource_at(application, 0)->mapping;
    FieldSource *source = &mapping->fields[1];
    g_ptr_array_set_size(source->paths, 0);
    g_ptr_array_add(source->paths, path_parse(path, mapping->names, NULL));
    return source;
}

static void pointers_and_factors_are_translated_too(void **state G_GNUC_UNUSED)
{
    g_autoptr(Application) application =
        table_of("{'name':'id','type':'int'},{'name':'w','type':" DECIMAL(9, 4) "}");
    take_from(application, "/v/1");
    check_in(application, (Case){"w", PLAIN("array"), "[1,2.5]", "2.5000"});
    check_in(application, (Case){"w", PLAIN("array"), "['__debezium_unavailable_value']", "="});

    FieldSource *source = take_from(application, "v");
    source->kind = SOURCE_PRODUCT;
    g_ptr_array_add(source->paths, path_of_number("2"));
    check_in(application, (Case){"w", SCALED(4), "'EtaH'", "246.9134"});
    application->decimals = DECIMALS_BASE64;
    check_in(application, (Case){"w", NULL, "'EtaH'", "!unknown scale"});

    g_autoptr(Application) beside = table_of("{'name':'id','type':'int'},{'name':'w','type':" DECIMAL(
        9, 4) "},{'name':'v','type':" DECIMAL(9, 2) "}");
    beside->decimals = DECIMALS_BASE64;
    source = take_from(beside, "v");
    source->kind = SOURCE_PRODUCT;
    g_ptr_array_add(source->paths, path_of_number("2"));
    check_in(beside, (Case){"w", NULL, "'EtaH'", "24691.3400,12345.67"});
}

/* Whatever is accepted must be a valid row, and the sanitizers watch the rest. */
static void any_value_of_any_column_is_taken_or_refused_by_any_field(void **state G_GNUC_UNUSED)
{
    static const char *const fields[] = {DATE,
                                         TIME_MS,
                                         STAMP_MS,
                                         STAMP_NS,
                                         DURATION,
                                         DECIMAL(38, 2),
                                         LOGICAL("string", "uuid"),
                                         "'string'",
                                         "'bytes'",
                                         "'long'",
                                         "'float'",
                                         "'boolean'",
                                         "{'type':'fixed','name':'Two','size':2}"};
    static const char *const columns[] = {"'field':'other'",
                                          PLAIN("string"),
                                          PLAIN("bytes"),
                                          SCALED(999999999),
                                          SCALED(-40),
                                          BITS(-1),
                                          BITS(70),
                                          TIME("int32", "Date"),
                                          TIME("int64", "NanoTime"),
                                          TIME("int64", "Timestamp"),
                                          TIME("int64", "NanoDuration")};
    static const char *const values[] = {
        "0",
        "-1",
        "1e400",
        "9223372036854775807",
        "-9223372036854775808",
        "9223372036854775808",
        "true",
        "''",
        "'Z'",
        "'-'",
        "'===='",
        "'é'",
        "'gAAAAAAAAAAAAAAAAAAAAA=='",
        "'+999999999-01-01T'",
        "[]",
        "[[]]",
        "{}",
        "{'scale':-9223372036854775808,'value':'AQ=='}",
        "{'scale':1,'value':null}",
        "{'year':-9223372036854775808,'hour':1,'offsetSeconds':-9223372036854775808}",
        "{'months':[]}"};
    for (size_t f = 0; f < G_N_ELEMENTS(fields); f++) {
        g_autofree char *both =
            g_strdup_printf("{'name':'id','type':'int'},{'name':'v','type':%s}", fields[f]);
        g_autoptr(Application) application = table_of(both);
        application->decimals = DECIMALS_BASE64;
        g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
        for (size_t i = 0; i < G_N_ELEMENTS(columns) * G_N_ELEMENTS(values); i++) {
            g_autofree char *json =
                message_of(columns[i / G_N_ELEMENTS(values)], values[i % G_N_ELEMENTS(values)]);
            g_auto(Buffer) text = {0};
            g_autoptr(Error) error = NULL;
            Posting posting;
            if (posting_read(reader, &(Message){TOPIC, .value = slice_of_text(json)}, &posting, &error))
                put_row_text(datasource_at(application, 0)->structure, posting.groups[0].bytes, &text);
            else
                assert_contains(error->message, "after: v: ");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_exact_in_every_mode),
        cmocka_unit_test(times_take_their_unit_from_the_schema_or_the_configuration),
        cmocka_unit_test(infinities_become_the_ends_of_the_calendar),
        cmocka_unit_test(bytes_bits_and_texts_fit_the_fields_that_can_hold_them),
        cmocka_unit_test(the_placeholder_of_a_large_value_is_known_in_every_form),
        cmocka_unit_test(any_value_of_any_column_is_taken_or_refused_by_any_field),
        cmocka_unit_test(pointers_and_factors_are_translated_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
