#include "base/limits.h"
#include "config/config.h"
#include "scratch.h"

static const char schema[] = "{\"type\": \"record\", \"name\": \"Item\", \"fields\": [\n"
                             "{\"name\": \"invoice\", \"type\": \"string\"},\n"
                             "{\"name\": \"country\", \"type\": \"string\"},\n"
                             "{\"name\": \"quantity\", \"type\": \"long\"}]}\n";

static const char yaml[] = "name: retail\n"
                           "kafka:\n"
                           "  bootstrap.servers: broker\n"
                           "applications:\n"
                           "  sales:\n"
                           "    topic: postings\n"
                           "    datasources:\n"
                           "      item:\n"
                           "        schema: item.avsc\n"
                           "        key: [invoice]\n"
                           "        key_figures: [quantity]\n";

static bool refuse_bad(const char *name, const char *value, Error **error)
{
    if (!g_str_has_prefix(name, "bad."))
        return true;
    g_autofree char *reason = g_strdup_printf("invalid value \"%s\"", value);
    error_raise(error, ERROR_USAGE, "invalid_property", "{reason} for {property}",
                fact_text("reason", reason), fact_text("property", name));
    return error_hint(error, "not '%s'", value);
}

/* Loads the files above, with `from` replaced in both. */
static Config *load_with(void **state, const char *from, const char *to, Error **error)
{
    g_autoptr(GString) schema_text = g_string_new(schema);
    g_autoptr(GString) yaml_text = g_string_new(yaml);
    assert_true(g_string_replace(schema_text, from, to, 0) + g_string_replace(yaml_text, from, to, 0) > 0);
    g_free(scratch_write(state, "item.avsc", schema_text->str));
    g_autofree char *path = scratch_write(state, "deltaq.yaml", yaml_text->str);
    return config_load(path, refuse_bad, error);
}

static void assert_refused(void **state, const char *from, const char *to, const char *message,
                           const char *hint)
{
    g_autoptr(Error) error = NULL;
    if (load_with(state, from, to, &error) != NULL)
        fail_msg("accepted: %s", to);
    assert_int_equal(error->kind, ERROR_USAGE);
    assert_contains(error->message, message);
    assert_contains(error->hint, hint);
}

static void absent_keys_take_their_defaults(void **state)
{
    g_autoptr(Config) config = load_with(state, "retail", "shop", NULL);
    g_autofree char *store = g_build_filename(*state, "store", NULL);
    assert_string_equal(config->store, store);
    assert_int_equal(config->memory_bytes, 256 * MIB);
    assert_int_equal(config->http_port, 9480);
    assert_int_equal(config->keep_us, 14 * DAY_US);
    const Application *sales = NULL;
    const Datasource *item = config_datasource(config, "item", &sales, NULL);
    assert_ptr_equal(sales, config_application(config, "sales", NULL));
    assert_int_equal(sales->number, -1);
    assert_int_equal(sales->luw_documents, 10000);
    assert_int_equal(schedule_next(sales->schedule, 0), HOUR_US);
    assert_int_equal(item->key_figures.at[0], 2);
    assert_string_equal(structure_field_name(item->row_structure, 3 + ROW_SOURCE_OFFSET), "_source_offset");
}

static void given_keys_arrive(void **state)
{
    g_autoptr(Config) config =
        load_with(state, "applications:\n  sales:\n",
                  "memory: 2 GiB\nhttp: '[::1]:80'\napplications:\n  sales:\n    schedule: 0 9 * * *\n"
                  "    time_zone: Asia/Tokyo\n    encoding: avro\n    lanes: 4\n",
                  NULL);
    assert_int_equal(config->memory_bytes, 2048 * MIB);
    assert_string_equal(config->http_host, "::1");
    const Application *sales = config_application(config, "sales", NULL);
    assert_int_equal(schedule_next(sales->schedule, 0), DAY_US);
    assert_int_equal(sales->encoding, ENCODING_AVRO);
    assert_int_equal(sales->lanes, 4);
}

static void files_load_as_people_save_them(void **state)
{
    const char *changes[][2] = {{"\n", "\r\n"},
                                {"name: ", "\xef\xbb\xbf---\nname: "},
                                {"{\"type\": \"record", "\xef\xbb\xbf{\"type\": \"record"},
                                {"[quantity]\n", "quantity\n---"}};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(Error) error = NULL;
        g_autoptr(Config) config = load_with(state, changes[i][0], changes[i][1], &error);
        assert_no_error(error);
        assert_int_equal(config_datasource(config, "item", NULL, NULL)->key_figures.count, 1);
    }
}

static void variables_expand_once_and_stay_text(void **state)
{
    g_setenv("SET", "a\nname: ${SET}", TRUE);
    g_setenv("EMPTY", "", TRUE);
    g_autoptr(Config) config = load_with(state, "broker", "${SET}|${EMPTY:-b:1}|${EMPTY}|$${SET}|$x$", NULL);
    assert_string_equal(g_hash_table_lookup(config->kafka, "bootstrap.servers"),
                        "a\nname: ${SET}|b:1||${SET}|$x$");
}

static void errors_keep_secrets(void **state)
{
    g_setenv("SECRET", "hunter2", TRUE);
    const char *lines[] = {"broker\n  bad.password: hunter2", "broker\n  bad.other: ${SECRET}", "hunter2${",
                           "broker\nkeep: ${SECRET}", "broker\nschema_registry: http://ada:hunter2/@a"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(Error) error = NULL;
        assert_null(load_with(state, "broker", lines[i], &error));
        assert_null(strstr(error->message, "hunter2"));
        assert_null(strstr(error->hint, "hunter2"));
        g_autofree char *facts = json_dumps(error->facts, 0);
        assert_null(strstr(facts, "hunter2"));
    }
}

static void facts_name_the_variable_in_place_of_its_value(void **state)
{
    g_setenv("SECRET", "hunter2\xff", TRUE);
    /* What to replace, with what, and the fact and its text. */
    const char *cases[][4] = {
        {"broker", "broker\nkeep: ${SECRET}", "value", "${SECRET}"},
        {"[invoice]", "[invoice, \"${SECRET}\"]", "field", "${SECRET}"},
        {"broker", "broker\n  bad.other: ${SECRET}", "reason", "invalid value \"${SECRET}\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Error) error = NULL;
        assert_null(load_with(state, cases[i][0], cases[i][1], &error));
        assert_string_equal(facts_text(error->facts, cases[i][2]), cases[i][3]);
        assert_null(strstr(error->message, "hunter2"));
    }
}

/* What to replace, with what, and a part of the message and of the hint. */
static const char *const mistakes[][4] = {
    {yaml, "", ":1: the key 'name' is missing", "add it"},
    {"topic:", "topci:", "deltaq.yaml:6: unknown key 'topci'", "did you mean 'topic'?"},
    {"    topic: postings\n", "", ":5: sales: the key 'topic' is missing", "producers"},
    {"sales:", "nodes:", ":5: an application named 'nodes' would share", "another name"},
    {"kafka:", "name: again\nkafka:", ":2: the key 'name' is repeated", "line 1"},
    {"    topic", "\ttopic", ":6: not valid YAML", "tab"},
    {"postings", "caf\xe9s", ":6: not valid YAML", "UTF-8"},
    {"postings", "p\n    schedule: */5 * * * *", ":7: not valid YAML", "quotes"},
    {"postings", "&a postings", ":6: YAML's anchors", "write the value out"},
    {"postings", "\"a\\0b\"", ":6: a text holds a zero byte", "quotes"},
    {"[quantity]", "[quantity]\n---\na: b", ":13: a second YAML document", "---"},
    {"postings", "[a]", ":6: 'topic' must be a single value, but is a list", "KEY: VALUE"},
    {"postings", "${DELTAQ_UNSET}", ":6: the environment variable DELTAQ_UNSET is not set", ":-"},
    {"postings", "a b", ":6: topic: 'a b' cannot be used", "letters"},
    {"postings", "retail.delta.item", ":6: topic: 'retail.delta.item' is a name that", "producers"},
    {"postings", "retail.events", "keeps for its own topics", "producers"},
    {"postings", "p\n    lanes: 0", ":7: lanes: '0' is not a whole number from 1 to 256", "digits"},
    {"postings", "p\n    encoding: xml", ":7: encoding: 'xml'", "json, avro"},
    {"postings", "p\n    encoding: avro-confluent", ":7: encoding: avro-confluent needs", "schema_registry"},
    {"postings", "p\n    schema_registry: localhost:8081", ":7: schema_registry: it is not one URL",
     "password"},
    {"postings", "p\n    schema_registry: http://a:1,http://b:1", "it is not one URL", "password"},
    {"retail", "r\nschema_registry:\n  url: http://a\n  pasword: x", ":4: schema_registry: unknown key",
     "'password'"},
    {"postings", "p\n    schemas: item.avsc", ":7: schemas: the files have a use only", "registry"},
    {"postings", "p\n    encoding: avro\n    schemas: [deltaq.yaml]", "deltaq.yaml: the schema is not",
     "one Avro"},
    {"postings", "p\n    encoding: avro\n    schemas: [item.avsc, item.avsc]", "same fingerprint", "rename"},
    {"postings", "p\n    time_zone: Mars\n    schedule: manual", ":7: time_zone: unknown", "IANA"},
    {"retail", "r\nmemory: 256", ":2: memory: '256' is not a size", "256MiB"},
    {"retail", "r\nhttp: 9480", ":2: http:", "127.0.0.1:9480"},
    {"bootstrap.servers", "client.id", ":2: kafka: 'bootstrap.servers' is missing", "brokers"},

    {"item.avsc", "none.avsc", ":9: schema: cannot read", "relative"},
    {"\"country\",", "\"country\"", "item.avsc: the schema is not valid JSON: line 3", ""},
    {"country", "_mode", "item.avsc: field '_mode'", "another name"},
    {"[invoice]", "[invioce]", ":10: key: the schema of item has no field", "did you mean 'invoice'?"},
    {"[invoice]", "[]", ":10: key: the list is empty", "identify"},
    {"[invoice]", "[invoice, invoice]", "is listed twice", "identify"},
    {"[invoice]", "[quantity]", ":11: key_figures: the field 'quantity' is part of the key", "outside"},
    {"[quantity]", "\n          - quantity\n          - country",
     ":13: key_figures: the field 'country' cannot be summed", "decimal"},
    {"key_figures", "round", ":11: round: the field 'quantity' is not a decimal", "decimal"},
    {"[quantity]", "[]\n  item: {}", ":12: 'item' is also a datasource", "rename"},
    {"[quantity]", "[]\n  b: {topic: b, datasources: {item: {}}}", ":12: 'item' is also a datasource",
     "rename"},
    {"[quantity]", "[]\n  b: {topic: b, datasources: {sales: {}}}", "name of another application", "rename"},
};

static void errors_give_the_line_and_a_hint(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        assert_refused(state, mistakes[i][0], mistakes[i][1], mistakes[i][2], mistakes[i][3]);
}

static void a_variable_that_is_not_set_fails_only_the_users_of_its_key(void **state)
{
    g_autoptr(Config) config = load_with(state, "broker\n",
                                         "broker\n  sasl.password: ${UNSET_KAFKA}\n"
                                         "schema_registry: {url: http://r, password: \"${UNSET_REGISTRY}\"}\n"
                                         "database: {connection: DSN=erp, password: \"${UNSET_DATABASE}\"}\n",
                                         NULL);
    assert_non_null(config);
    assert_contains(config->unset_for_kafka->message, ":4: the environment variable UNSET_KAFKA is not set");
    assert_contains(config->unset_for_node->message, "UNSET_REGISTRY");
    assert_contains(config->database->unset->message, "UNSET_DATABASE");
    g_autoptr(Error) error = NULL;
    assert_null(config->registry->fetch(config->registry, &(SchemaId){0}, &error));
    assert_contains(error->message, "UNSET_REGISTRY");
}

static void size_and_nesting_are_limited(void **state)
{
    g_autofree char *deep = g_strnfill(100000, '[');
    assert_refused(state, "retail", deep, "nested more than 64", "configuration");
    g_autofree char *large = g_strnfill(CONFIG_BYTES_MAX, '#');
    assert_refused(state, "retail", large, "larger than 1 MiB", "-c FILE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(absent_keys_take_their_defaults),
        scratch_test(given_keys_arrive),
        scratch_test(files_load_as_people_save_them),
        scratch_test(variables_expand_once_and_stay_text),
        scratch_test(a_variable_that_is_not_set_fails_only_the_users_of_its_key),
        scratch_test(errors_keep_secrets),
        scratch_test(facts_name_the_variable_in_place_of_its_value),
        scratch_test(errors_give_the_line_and_a_hint),
        scratch_test(size_and_nesting_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
