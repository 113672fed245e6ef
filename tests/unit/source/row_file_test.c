#include "base/limits.h"
#include "codec/row.h"
#include "scratch.h"
#include "source/row_file.h"

#define TEXT "[\"null\", \"string\"]"
#define MONEY "{\"type\": \"bytes\", \"logicalType\": \"decimal\", \"precision\": 15, \"scale\": 3}"
#define DATE "{\"type\": \"int\", \"logicalType\": \"date\"}"
#define TIME "{\"type\": \"int\", \"logicalType\": \"time-millis\"}"
#define STAMP "{\"type\": \"long\", \"logicalType\": \"timestamp-micros\"}"

/* A file with a text `id`, a `my_value` of `type`, and a `note` that has a default. */
typedef struct {
    const char *type;
    const char *text;
    const char
        *expected; /* each row's `my_value` as JSON, with blanks between; or "!" and part of the error */
    RowFileOptions options;
} Case;

typedef struct {
    RowSink sink;
    const Structure *structure;
    Buffer *out;
} Collector;

static bool collect(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    Collector *collector = (Collector *)sink;
    if (sink->rows > 1)
        buffer_append_byte(collector->out, ' ');
    row_value_put_json(collector->structure, 1, values[1], collector->out);
    return true;
}

static void check(void **state, Case each)
{
    g_autofree char *schema = g_strdup_printf(
        "{\"type\": \"record\", \"name\": \"R\", \"fields\": [{\"name\": \"id\", \"type\": \"string\"},"
        "{\"name\": \"my_value\", \"type\": %s}, {\"name\": \"note\", \"type\": \"int\", \"default\": 7}]}",
        each.type);
    g_autoptr(Datasource) datasource = datasource_new("r", slice_of_text(schema), NULL);
    g_autofree char *path = scratch_write(state, "in", each.text);
    g_auto(Buffer) out = {0};
    Collector collector = {.sink.put = collect, .structure = datasource->structure, .out = &out};
    g_autoptr(Error) error = NULL;
    if (!row_file_read(datasource, path, &each.options, &collector.sink, &error))
        buffer_printf(&out, "!%s; %s", error->message, error->hint ? error->hint : "");
    buffer_append_byte(&out, '\0');
    if (each.expected[0] == '!' && error != NULL)
        assert_contains((const char *)out.data, each.expected + 1);
    else
        assert_string_equal((const char *)out.data, each.expected);
}

#define CHECK(type_, text_, expected_, ...)                                                                  \
    check(state, (Case){.type = (type_), .text = (text_), .expected = (expected_), __VA_ARGS__})
#define COMMAS "id,my_value\n"
#define SEMICOLONS "id;my_value\n"

static void the_header_is_found_however_it_is_written(void **state)
{
    const char *files[] = {
        COMMAS "1,007\n2,b",
        "\xef\xbb\xbfID;MY_VALUE\r\n1;007\r\n;\r\n\r\n2;b\r\n",
        "sep=:\nid:my_value\n1:007\n2:b\n",
        "Report \"of, id\n\nMy Value\tId\t_mode\r007\t1\tNEW\rb\t2\tNEW\r",
        "id, my_value\n1, \"007\"\n2, b\n",
        "id|my_value|\n1|007|\nid|my_value|\n2|b\n",
        COMMAS "1,007,\n2,b,\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        CHECK(TEXT, files[i], "\"007\" \"b\"");
    CHECK(TEXT, "id~my_value\n1~a,b", "\"a,b\"", .options.delimiter = "~");
    CHECK(TEXT, "", "");
    CHECK(TEXT, COMMAS, "");
}

static void a_wrong_shape_is_refused_at_its_line(void **state)
{
    CHECK(TEXT, "1,a\n", "!in:1: there is no header");
    CHECK(TEXT, "Title\nid,note\n", "!in:2: the header has no column my_value");
    CHECK(TEXT, "id,my_value,ID\n", "!column id more than once");
    CHECK(TEXT, COMMAS "1,\"a\r\nb\rc\"\r\n\r\n2\r\n", "!in:6: the header has 2 columns, but the row has 1");
    CHECK(TEXT, COMMAS "1,a\n2,b,\n", "!in:3: the header has 2 columns, but the row has 3");
    CHECK(TEXT, COMMAS "1,a\n2,\"b\n3,c\n", "!in:3: a quote is never closed");
    CHECK(TEXT, COMMAS "1,\"a\"b\n2,\"c\"\n", "!in:2: a quoted cell goes on");
    for (const char *filler = "x,"; *filler != '\0'; filler++) {
        g_autofree char *cells = g_strnfill(ROW_BYTES_MAX, *filler);
        g_autofree char *file = g_strconcat(COMMAS "1,", cells, NULL);
        CHECK(TEXT, file, "!in:2: the row is larger");
    }
}

static void text_stays_as_it_is(void **state)
{
    CHECK(TEXT, COMMAS "1,\n2,\"\"\n3, a \n4,12\" pipe\n5,1-", "null \"\" \" a \" \"12\\\" pipe\" \"1-\"");
    CHECK(TEXT, "\"id\",\"my_value\"\n\"1\",\"\"\n\"\",\"\"\n", "null");
    CHECK("\"string\"", COMMAS "1,\n", "\"\"");
    CHECK(TEXT, COMMAS "1,\xe4\n", "!in:2: my_value: is not UTF-8; name the file's encoding");
    CHECK(TEXT, COMMAS "1,\xe4\n", "\"ä\"", .options.encoding = "windows-1252");
    CHECK(TEXT, COMMAS "1,\xc3", "!is not in the encoding", .options.encoding = "utf-8");
}

static void numbers_have_many_spellings(void **state)
{
    CHECK(MONEY, SEMICOLONS "1;1,234\n2;12,5-\n3;+1.234,50\n4;2.000\n5;(1 000)\n6;,5",
          "\"1.234\" \"-12.500\" \"1234.500\" \"2000.000\" \"-1000.000\" \"0.500\"");
    CHECK(MONEY, COMMAS "1,1.234\n2,\"1,234,567\"\n3,1'000.5\n4,1.2345E+1",
          "\"1.234\" \"1234567.000\" \"1000.500\" \"12.345\"");
    CHECK(MONEY, COMMAS "1,\"1,234\"", "\"1234.000\"", .options.decimal = "point");
    CHECK(MONEY, COMMAS "1,\"1,234\"", "\"1.234\"", .options.decimal = "comma");
    CHECK("\"long\"", COMMAS "1,0010\n2,17850.0\n3, 5- ", "10 17850 -5");
    CHECK("\"double\"", SEMICOLONS "1;1,5E+3", "1500");
    CHECK("\"boolean\"", COMMAS "1,X\n2,\n3,TRUE\n4,0", "true false true false");
}

static void no_number_is_guessed(void **state)
{
    const char *files[] = {
        COMMAS "1,2.50\n2,\"1,234\"", SEMICOLONS "1;2,50\n2;1.234", SEMICOLONS "1;1,234",
        SEMICOLONS "1;1,234\n2;2.50", SEMICOLONS "1;2,50\n2;2.50",  "id\tmy_value\n1\t1.234",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        CHECK(MONEY, files[i], "!--decimal point or --decimal comma");
    CHECK(MONEY, SEMICOLONS "1;5\n2;1,234\n3;5", "!in:3: my_value: \"1,234\" is ambiguous");
    CHECK(MONEY, SEMICOLONS "1;2.50", "!that --decimal names", .options.decimal = "comma");
    CHECK(MONEY, SEMICOLONS "1;1.2.3", "!is not a decimal number");
    CHECK(MONEY, COMMAS "1,-5-", "!is not a decimal number");
    CHECK(MONEY, COMMAS "1,-", "!is not a decimal number");
    CHECK(MONEY, COMMAS "1,", "!is empty, but the field is not nullable");
    CHECK("\"long\"", COMMAS "1,1.23457E+11", "!may have lost digits");
}

static void dates_have_many_spellings(void **state)
{
    CHECK(DATE, COMMAS "1,20260403\n2,3.4.2026\n3,2026/04/03 00:00",
          "\"2026-04-03\" \"2026-04-03\" \"2026-04-03\"");
    CHECK("[\"null\", " DATE "]", COMMAS "1,00000000\n2,00.00.0000\n3,12/31/2026",
          "null null \"2026-12-31\"");
    CHECK(DATE, COMMAS "1,03/04/2026", "\"2026-04-03\"", .options.date_order = "dmy");
    CHECK(DATE, COMMAS "1,03/04/2026", "\"2026-03-04\"", .options.date_order = "mdy");
    CHECK(STAMP,
          COMMAS "1,20260403132600\n2,03.04.2026 13:26\n3,12/31/2026 12:05 AM\n4,2026-04-03T01:00:00.5+01:00",
          "\"2026-04-03T13:26:00Z\" \"2026-04-03T13:26:00Z\" \"2026-12-31T00:05:00Z\" "
          "\"2026-04-03T00:00:00.500Z\"");
    CHECK(TIME, COMMAS "1,082600\n2,000000\n3,1:05 pm", "\"08:26:00\" \"00:00:00\" \"13:05:00\"");
}

static void no_date_is_guessed(void **state)
{
    CHECK(DATE, COMMAS "1,03/04/2026", "!--date-order");
    CHECK(DATE, COMMAS "1,13/04/2026\n2,04/13/2026",
          "!in:3: my_value: \"04/13/2026\" does not have the order");
    CHECK(DATE, COMMAS "1,00000000", "!is no date, but the field is not nullable");
    CHECK(DATE, COMMAS "1,03.04.26", "!is not a valid date");
    CHECK(DATE, COMMAS "1,20260231", "!is not a valid date");
    CHECK(DATE, COMMAS "1,03.04.2026 08:00", "!is not a valid date");
}

static void json_lines_are_as_lenient(void **state)
{
    RowFileOptions json = {.format = "jsonl"};
    CHECK(MONEY,
          "{\"ID\": \"1\", \"My_Value\": \"2.5-\", \"_x\": [{}]}\r\n\n{\"id\": \"2\", \"my_value\": 1e3}",
          "\"-2.500\" \"1000.000\"", .options = json);
    CHECK(DATE, "{\"id\": \"1\", \"my_value\": 20260403}\n{\"id\": \"1\", \"my_value\": 1}",
          "\"2026-04-03\" \"1970-01-02\"", .options = json);
    CHECK(TEXT, "\n{\"id\": \"1\"}", "!in:2: my_value: is missing", .options = json);
    CHECK(TEXT, "{\"id\": \"1\", \"ID\": \"2\"}", "!in:1: id: is given twice", .options = json);
    CHECK(TEXT, "{\"id\": ", "!in:1: invalid JSON", .options = json);
}

static void only_the_formats_of_files_are_taken(void **state)
{
    CHECK(TEXT, "{\"id\": \"1\", \"my_value\": null}", "!--format takes csv, jsonl or avro",
          .options.format = "avro-confluent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_header_is_found_however_it_is_written),
        scratch_test(a_wrong_shape_is_refused_at_its_line),
        scratch_test(text_stays_as_it_is),
        scratch_test(numbers_have_many_spellings),
        scratch_test(no_number_is_guessed),
        scratch_test(dates_have_many_spellings),
        scratch_test(no_date_is_guessed),
        scratch_test(json_lines_are_as_lenient),
        scratch_test(only_the_formats_of_files_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
