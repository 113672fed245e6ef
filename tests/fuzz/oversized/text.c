/* Hostile JSON, CSV, YAML, selections, schedules and pointers. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "config/config.h"
#include "journal/pointer.h"
#include "model/selection.h"
#include "oversized.h"

#define MILLION 1000000

/* `before`, then so many of `repeated`, then `after`. */
static Buffer text_of(const char *before, const char *repeated, int64_t times, const char *after)
{
    Buffer text = {0};
    put(&text, before, 1);
    put(&text, repeated, times);
    put(&text, after, 1);
    return text;
}

/* The functions that read a text also free it. */
static bool read_json(const char *name, Buffer text, Error **error)
{
    g_auto(Buffer) owned = text;
    const Application *application = site_application(name);
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    Message message = {application->topics->pdata[0], .key = slice_of_text("{\"id\":7}"),
                       .value = buffer_slice(&owned)};
    return posting_read(reader, &message, &(Posting){0}, error);
}

static Buffer nested(const char *before, const char *opening, const char *closing, int64_t depth)
{
    Buffer text = text_of(before, opening, depth, "0");
    put(&text, closing, depth);
    put(&text, "}", 1);
    return text;
}

static bool json_too_long(Error **error)
{
    return read_json("changes", text_of("{'a':[", "0,", 32 * MIB, "0]}"), error);
}

static bool json_of_deep_arrays(Error **error)
{
    return read_json("documents", nested("{'a':", "[", "]", 4 * MILLION), error);
}

static bool json_of_deep_objects(Error **error)
{
    return read_json("debezium", nested("{'a':", "{'a':", "}", MILLION), error);
}

static bool json_with_the_most_values(Error **error)
{
    return read_json("changes", text_of("{'a':[", "0,", POSTING_BYTES_MAX / 2 - 8, "0]}"), error);
}

static bool json_with_a_long_number(Error **error)
{
    return read_json("changes", text_of("{'changes':{'every':[{'after':{'id':", "9", 8 * MILLION, "}}]}}"),
                     error);
}

static bool json_with_a_huge_exponent(Error **error)
{
    return read_json("changes", text_of("{'changes':{'every':[{'after':{'id':1,'huge':1e", "9", 18, "}}]}}"),
                     error);
}

static bool json_whose_rows_repeat_a_long_name(Error **error)
{
    Buffer text = text_of("{'document':'", "d", MILLION / 2, "','changes':{'every':[");
    put_numbered(&text, "{'after':{'id':", "}},", 100000);
    put(&text, "{}]}}", 1);
    return read_json("changes", text, error);
}

static bool document_with_too_many_rows(Error **error)
{
    Buffer text = text_of("{'number':'", "n", 900, "','revision':1,'id':1,'quantity':1,'items':[");
    put(&text, "{'price':1},", MILLION / 2);
    put(&text, "{}]}", 1);
    return read_json("documents", text, error);
}

static bool document_whose_rows_search_a_wide_object(Error **error)
{
    Buffer text = text_of("{'number':'A','revision':1,'id':1,'quantity':1,'customer':{", "'a':0,",
                          MILLION / 2, "'id':5},'items':[");
    put(&text, "{'price':1},", 50000);
    put(&text, "{'price':1}]}", 1);
    return read_json("documents", text, error);
}

static bool document_whose_rows_read_a_long_number(Error **error)
{
    Buffer text = text_of("{'number':'A','revision':1,'id':1,'customer':{'id':1.", "0", 4 * MILLION,
                          "},'quantity':1,'items':[");
    put(&text, "{'price':1},", 100000);
    put(&text, "{'price':1}]}", 1);
    return read_json("documents", text, error);
}

static bool debezium_with_a_long_decimal(Error **error)
{
    return read_json("debezium", text_of("{'op':'c','after':{'id':7,'money':'", "QUJD", MILLION, "'}}"),
                     error);
}

static bool debezium_with_a_huge_scale(Error **error)
{
    return read_json("debezium",
                     text_of("{'op':'c','after':{'id':7,'huge':{'value':'AQ==','scale':-", "9", 9, "}}}"),
                     error);
}

static bool read_rows(const char *format, Buffer text, Error **error)
{
    g_auto(Buffer) owned = text;
    return read_row_file(buffer_slice(&owned), &(RowFileOptions){.format = format}, error);
}

static bool rows_on_an_endless_line(Error **error)
{
    return read_rows("jsonl", text_of("{'id':", " ", 32 * MIB, ""), error);
}

static bool rows_of_deep_json(Error **error)
{
    return read_rows("jsonl", nested("{'a':", "[", "]", MILLION), error);
}

static bool csv_with_an_open_quote(Error **error)
{
    return read_rows("csv", text_of("id,text\n1,'", "2,b\n", 8 * MIB, ""), error);
}

static bool csv_with_endless_cells(Error **error)
{
    return read_rows("csv", text_of("id,text\n1", ",", 32 * MIB, ""), error);
}

static bool csv_with_an_endless_header(Error **error)
{
    return read_rows("csv", text_of("id", ",x", 16 * MIB, ""), error);
}

static bool csv_with_a_header_of_many_names(Error **error)
{
    Buffer text = {0};
    put(&text, "id", 1);
    put_numbered(&text, ",c", "", 100000);
    put(&text, "\n1\n", 1);
    return read_rows("csv", text, error);
}

static bool csv_with_no_header(Error **error)
{
    return read_rows("csv", text_of("", "a;b\n", 8 * MIB, ""), error);
}

static bool read_yaml(Buffer text, Error **error)
{
    g_auto(Buffer) owned = text;
    g_autofree char *path = NULL;
    close(g_file_open_tmp("deltaq-test-XXXXXX", &path, NULL));
    g_assert_true(g_file_set_contents_full(path, (char *)owned.data, (gssize)owned.size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(Config) config = config_load(path, site_check_property, error);
    g_unlink(path);
    return config != NULL;
}

static bool yaml_too_long(Error **error)
{
    return read_yaml(text_of("", "# a remark\n", MILLION, ""), error);
}

static bool yaml_of_deep_brackets(Error **error)
{
    return read_yaml(text_of("name: ", "[", MILLION, ""), error);
}

static bool yaml_of_deep_blocks(Error **error)
{
    return read_yaml(text_of("", "- ", MILLION / 2, "a"), error);
}

static bool yaml_with_an_alias_bomb(Error **error)
{
    Buffer text = text_of("a0: &a0 [", "x,", 9, "x]\n");
    for (int level = 1; level < 40; level++)
        buffer_printf(&text, "a%d: &a%d [*a%d, *a%d, *a%d]\n", level, level, level - 1, level - 1, level - 1);
    return read_yaml(text, error);
}

static bool yaml_with_the_most_nodes(Error **error)
{
    return read_yaml(text_of("name: [", "a,", MILLION / 2, "a]"), error);
}

static bool read_selection(Buffer text, Error **error)
{
    g_auto(Buffer) owned = text;
    g_autofree char *condition = text_from(buffer_slice(&owned));
    g_autoptr(GPtrArray) conditions = g_ptr_array_new();
    g_ptr_array_add(conditions, condition);
    g_autoptr(Selection) selection = selection_parse(site_datasource(), conditions, error);
    return selection != NULL;
}

static bool selection_with_endless_ends(Error **error)
{
    return read_selection(text_of("id=", "1..", MILLION / 4, ""), error);
}

static bool selection_with_a_long_number(Error **error)
{
    return read_selection(text_of("huge=", "9", MILLION, ""), error);
}

static bool selection_with_a_long_name(Error **error)
{
    return read_selection(text_of("", "(", MILLION, "=1"), error);
}

static bool schedule_with_endless_fields(Error **error)
{
    g_auto(Buffer) text = text_of("", "* ", MILLION / 2, "");
    g_autofree char *whole = text_from(buffer_slice(&text));
    g_autoptr(Schedule) schedule = schedule_parse(whole, "UTC", error);
    return schedule != NULL;
}

static bool read_pointer(char *text, Error **error)
{
    g_autofree char *owned = text;
    g_autoptr(GPtrArray) pointers = pointers_parse("shop", owned, error);
    return pointers != NULL;
}

/* The bridge's name, the count 2^62, and zeroes, each three of which are a pointer. */
static bool pointer_with_a_huge_count(Error **error)
{
    g_auto(Buffer) text = text_of("dq1.CHNob3CAgICAgICAgIAB", "A", MILLION, "");
    return read_pointer(text_from(buffer_slice(&text)), error);
}

static bool pointer_with_too_many_lanes(Error **error)
{
    g_autoptr(GPtrArray) pointers = wire_list_new(&pointer_item);
    g_ptr_array_add(pointers, pointer_new("every", ""));
    pointer_set_edge(pointers->pdata[0], 100000, EDGE_AT_START);
    return read_pointer(pointers_text("shop", pointers), error);
}

const Hostile hostile_texts[] = {
    HOSTILE(json_too_long, "more than 8388608"),
    HOSTILE(json_of_deep_arrays, "nests deeper than 64"),
    HOSTILE(json_of_deep_objects, "nests deeper than 64"),
    HOSTILE(json_with_the_most_values, "changes: is missing"),
    HOSTILE(json_with_a_long_number, "out of range"),
    HOSTILE(json_with_a_huge_exponent, "digits"),
    HOSTILE(json_whose_rows_repeat_a_long_name, "more than 33554432"),
    HOSTILE(document_with_too_many_rows, "more than 4194304"),
    HOSTILE(document_whose_rows_search_a_wide_object, NULL),
    HOSTILE(document_whose_rows_read_a_long_number, "more than 67108864"),
    HOSTILE(debezium_with_a_long_decimal, "money"),
    HOSTILE(debezium_with_a_huge_scale, "huge"),
    HOSTILE(rows_on_an_endless_line, "longer than 8388608"),
    HOSTILE(rows_of_deep_json, "nests deeper than 64"),
    HOSTILE(csv_with_an_open_quote, "larger than 921600"),
    HOSTILE(csv_with_endless_cells, "larger than 921600"),
    HOSTILE(csv_with_an_endless_header, "larger than 921600"),
    HOSTILE(csv_with_a_header_of_many_names, "has 100001 columns"),
    HOSTILE(csv_with_no_header, "header"),
    HOSTILE(yaml_too_long, "larger than 1 MiB"),
    HOSTILE(yaml_of_deep_brackets, "more than 64 levels"),
    HOSTILE(yaml_of_deep_blocks, "more than 64 levels"),
    HOSTILE(yaml_with_an_alias_bomb, "aliases"),
    HOSTILE(yaml_with_the_most_nodes, "name"),
    HOSTILE(selection_with_endless_ends, "only two ends"),
    HOSTILE(selection_with_a_long_number, "digits"),
    HOSTILE(selection_with_a_long_name, "has no field"),
    HOSTILE(schedule_with_endless_fields, "is not a schedule"),
    HOSTILE(pointer_with_a_huge_count, "is not a pointer"),
    HOSTILE(pointer_with_too_many_lanes, "is not a pointer"),
    {0},
};
