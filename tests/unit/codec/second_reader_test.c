#include "codec/second_reader.h"

#include "codec/value.h"
#include "unit.h"

static Structure *structure_of(const char *head, const char *fields)
{
    g_autofree char *text = g_strdup_printf("{'type':'record',%s,'fields':[%s]}", head, fields);
    g_autoptr(Error) error = NULL;
    Structure *structure = structure_parse(slice_of_text(g_strdelimit(text, "'", '"')), &error);
    if (structure == NULL)
        fail_msg("%s: %s", text, error->message);
    return structure;
}

/* The file carries the schema of `written`, and deltaq reads its one row as `read`. */
static bool compare(const Structure *written, const Structure *read, Slice row, Error **error)
{
    g_auto(Buffer) file = {0};
    container_put_header(&file, structure_text(written));
    container_put_block_start(&file, 1, row.size);
    buffer_append(&file, row);
    container_put_block_end(&file);
    Container container;
    assert_true(container_parse(buffer_slice(&file), &container, NULL));
    return second_reader_compare(read, &container, error);
}

#define ENUM "'type':'enum','symbols':['A']"

static void every_valid_way_to_write_a_structure_passes(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"'name':'R'", "{'name':'a','type':'bytes','default':'\\u0000'}"},
        {"'name':'R'", "{'name':'a','type':'double','default':1e300,'order':'ignore','aliases':['b']}"},
        {"'name':'n.R'", "{'name':'a','type':{'name':'F','namespace':null,'type':'fixed','size':1}}"},
        {"'name':'R'", "{'name':'a','type':{'name':'array'," ENUM "}},{'name':'b','type':'int'}"},
        {"'name':'R','namespace':'a.b.c'",
         "{'name':'a','type':{'name':'E'," ENUM "}},{'name':'b','type':{'type':'a.b.c.E'}}"},
        {"'name':'R','namespace':''", "{'name':'a','type':{'type':'string','avro.java.string':'String'}}"},
        {"'name':'R','namespace':null", "{'name':'a','type':['long']},{'name':'b','type':'null'}"},
        {"'name':'n.R','namespace':'other'", "{'name':'a','type':{'name':'E'," ENUM
                                             "}},{'name':'b','type':'n.E'},{'name':'c','type':['E','null']}"},
        {"'name':'R'", "{'name':'a','type':{'name':'E'," ENUM "}},{'name':'b','type':{'type':'E'}}"},
        {"'name':'n.R'", "{'name':'a','type':{'name':'E','namespace':''," ENUM "}},"
                         "{'name':'b','type':{'name':'E'," ENUM "}},{'name':'c','type':'E'}"},
        {"'name':'n.R'", "{'name':'a','type':{'name':'E','namespace':''," ENUM "},'doc':'\\u0000'},"
                         "{'name':'b','type':{'name':'E'," ENUM "}}"},
        {"'name':'n.R'", "{'name':'a','type':{'name':'x.E'," ENUM "}},{'name':'b','type':{'name':'y.E'," ENUM
                         "}},{'name':'c','type':'x.E'}"},
        {"'name':'record'", "{'name':'type','type':{'name':'n.map','type':'fixed','size':2}},"
                            "{'name':'_','type':'n.map'}"},
        {"'name':'R'", "{'name':'a','type':{'name':'integer'," ENUM "}},{'name':'b','type':'integer'}"},
        {"'name':'R'",
         "{'name':'a','type':'boolean'},{'name':'b','type':'float'},{'name':'c','type':'double'}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Structure) structure = structure_of(cases[i][0], cases[i][1]);
        g_auto(Buffer) row = {0};
        for (size_t field = 0; field < structure_field_count(structure); field++)
            value_put_blank(&structure_fields(structure)[field], &row);
        g_autoptr(Error) error = NULL;
        if (!second_reader_check_schema(structure_text(structure), &error) ||
            !compare(structure, structure, buffer_slice(&row), &error))
            fail_msg("%s: %s", structure_text(structure), error->message);
    }
}

static void a_text_may_hold_a_nul(G_GNUC_UNUSED void **state)
{
    g_autoptr(Structure) structure = structure_of("'name':'R'", "{'name':'a','type':'string'}");
    assert_true(compare(structure, structure, slice_of("\6a\0b", 4), NULL));
}

static void another_value_is_a_disagreement(G_GNUC_UNUSED void **state)
{
    g_autoptr(Structure) written =
        structure_of("'name':'R'", "{'name':'a','type':['null','long']},{'name':'b','type':['long','null']}");
    g_autoptr(Structure) read =
        structure_of("'name':'R'", "{'name':'a','type':['long','null']},{'name':'b','type':['long','null']}");
    g_autoptr(Error) error = NULL;
    assert_false(compare(written, read, slice_of("\0\2\2", 3), &error));
    assert_true(error_is(error, "readers_disagree"));
    assert_string_equal(facts_text(error->facts, "field"), "a");
}

static void a_schema_that_names_an_unknown_type_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Error) error = NULL;
    assert_false(second_reader_check_schema(
        "{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"a\",\"type\":\"Gone\"}]}", &error));
    assert_true(error_is(error, "schema_unreadable"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_valid_way_to_write_a_structure_passes),
        cmocka_unit_test(a_text_may_hold_a_nul),
        cmocka_unit_test(another_value_is_a_disagreement),
        cmocka_unit_test(a_schema_that_names_an_unknown_type_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
