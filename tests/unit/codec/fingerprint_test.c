#include "unit.h"

#include "codec/fingerprint.h"

static uint64_t fingerprint(const char *schema)
{
    uint64_t value = 0;
    assert_true(fingerprint_of_schema(schema, &value, NULL));
    return value;
}

/* The values are those of Apache Avro's share/test/data/schema-tests.txt. */
static void known_schemas_have_known_fingerprints(void **state G_GNUC_UNUSED)
{
    assert_int_equal(fingerprint("\"null\""), 7195948357588979594);
    assert_int_equal(fingerprint("{\"type\": \"int\"}"), 8247732601305521295);
    assert_int_equal(fingerprint("\"boolean\""), -6970731678124411036);
    assert_int_equal(fingerprint("{\"fields\":[], \"type\":\"record\", \"name\":\"foo\"}"),
                     -4824392279771201922);
}

static void names_are_resolved_and_the_rest_is_stripped(void **state G_GNUC_UNUSED)
{
    const char *canonical =
        "{\"name\":\"a.R\",\"type\":\"record\",\"fields\":[{\"name\":\"f\",\"type\":[{\"name\":\"a.F\","
        "\"type\":\"fixed\",\"size\":2},{\"type\":\"map\",\"values\":\"a.F\"}]}]}";
    assert_int_equal(fingerprint("{\"type\":\"record\",\"namespace\":\"a\",\"name\":\"R\",\"doc\":\"\","
                                 "\"fields\":[{\"type\":[{\"size\":2,\"type\":\"fixed\",\"name\":\"F\"},{"
                                 "\"values\":\"F\",\"type\":\"map\"}],\"name\":\"f\"}]}"),
                     fingerprint_of_bytes(slice_of_text(canonical)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_schemas_have_known_fingerprints),
        cmocka_unit_test(names_are_resolved_and_the_rest_is_stripped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
