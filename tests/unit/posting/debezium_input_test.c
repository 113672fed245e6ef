#include "debezium.h"

#define ROW "{'id':1,'cost':'EtaH','note':'n'}"
#define CREATE "{'before':null,'after':" ROW ",'op':'c'}"
#define SCHEMA(scale)                                                                                        \
    "{'type':'struct','fields':[{'field':'after','type':'struct','fields':[{'field':'cost','type':'bytes',"  \
    "'name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'" #scale "'}}]}]}"
#define WRAPPED(scale, event) "{'schema':" SCHEMA(scale) ",'payload':" event "}"

typedef struct {
    Application *application;
    PostingReader *reader;
    Posting posting;
    Buffer text;
} Fixture;

static int setup(void **state)
{
    Fixture *fixture = *state = g_new0(Fixture, 1);
    fixture->application = table_of("{'name':'id','type':'int'},{'name':'cost','type':" DECIMAL(
        12, 4) "},{'name':'note','type':'string','default':'-'}");
    fixture->application->decimals = DECIMALS_BASE64;
    fixture->reader = posting_reader_new(fixture->application, ENCODING_JSON);
    return 0;
}

static int teardown(void **state)
{
    Fixture *fixture = *state;
    posting_reader_free(fixture->reader);
    application_free(fixture->application);
    buffer_release(&fixture->text);
    g_free(fixture);
    return 0;
}

/* The state as `KIND NAME<FORMER ROW`, or the reason. */
static const char *read_message(Fixture *fixture, const char *key, const char *value, const char *header,
                                const char *header_value)
{
    static const char *const kinds[] = {[STATE_ROWS] = "rows",
                                        [STATE_TRUNCATE] = "truncate",
                                        [STATE_MOVE] = "move",
                                        [STATE_NOTHING] = "nothing"};
    g_autofree char *key_json = quoted(key), *json = quoted(value), *header_json = quoted(header_value);
    Message message = {TOPIC,
                       .timestamp_ms = 5,
                       .key = slice_of_text(key_json),
                       .value = slice_of_text(json),
                       .headers = &(MessageHeader){header, slice_of_text(header_json)},
                       .header_count = header != NULL};
    Buffer *text = &fixture->text;
    g_autoptr(Error) error = NULL;
    text->size = 0;
    if (!posting_read(fixture->reader, &message, &fixture->posting, &error)) {
        buffer_append_text(text, error->message);
        return text_of(text);
    }
    const State *state = fixture->posting.state;
    buffer_append_text(text, kinds[state->kind]);
    if (state->name.size > 0)
        buffer_printf(text, " %.*s", SLICE_ARGS(state->name));
    if (state->former.size > 0)
        buffer_printf(text, "<%.*s", SLICE_ARGS(state->former));
    if (fixture->posting.group_count > 0) {
        buffer_append_byte(text, ' ');
        put_row_text(datasource_at(fixture->application, 0)->structure, fixture->posting.groups[0].bytes,
                     text);
    }
    if (fixture->posting.id.size > 0)
        buffer_printf(text, " in %.*s", SLICE_ARGS(fixture->posting.id));
    return text_of(text);
}

static const char *read_event(void **state, const char *key, const char *value)
{
    return read_message(*state, key, value, NULL, NULL);
}

static void the_wrapper_makes_no_difference(void **state)
{
    static const char *const forms[] = {
        CREATE,
        WRAPPED(4, CREATE),
        WRAPPED(4, CREATE),
        WRAPPED(4, CREATE) "\n",
        "{'schema':null,'payload':" CREATE "}",
        "{'schema': null, 'payload': " CREATE "}",
        "{'payload':" CREATE ",'schema':" SCHEMA(4) "}",
        "{'payload':" CREATE "}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_string_equal(read_event(state, NULL, forms[i]), "rows row/items/1 1,123.4567,n");
}

static void each_message_is_read_by_its_own_schema(void **state)
{
    for (int round = 0; round < 2; round++) {
        assert_contains(read_event(state, NULL, WRAPPED(2, CREATE)), "1,12345.6700,n");
        assert_contains(read_event(state, NULL, WRAPPED(2, "{'op':")), "invalid JSON");
        assert_contains(read_event(state, NULL, WRAPPED(2, CREATE)), "1,12345.6700,n");
        assert_contains(read_event(state, NULL, WRAPPED(2, CREATE ",'more':1")), "op: is missing");
        assert_contains(read_event(state, NULL, WRAPPED(3, CREATE)), "1,1234.5670,n");
        assert_contains(read_event(state, NULL, CREATE), "1,123.4567,n");
    }
}

static void a_deletion_finds_its_key_in_the_body_or_the_message_key(void **state)
{
    const char *keyed = "{'op':'d','before':{'id':1,'cost':null,'note':''},'after':null}";
    const char *empty = "{'op':'d','before':null,'after':null}";
    assert_string_equal(read_event(state, NULL, keyed), "rows row/items/1");
    assert_string_equal(read_event(state, "unreadable", keyed), "rows row/items/1");
    assert_string_equal(read_event(state, "{'id':2}", empty), "rows row/items/2");
    assert_string_equal(read_event(state, "{'id':2}", "{'op':'d','before':{'id':null}}"), "rows row/items/2");
    assert_string_equal(read_event(state, "{'schema':null,'payload':{'id':3}}", empty), "rows row/items/3");
    assert_string_equal(
        read_event(state,
                   "{'schema':{'fields':[{'field':'id','type':'bytes','parameters':{'scale':'1'},"
                   "'name':'org.apache.kafka.connect.data.Decimal'}]},'payload':{'id':'KA=='}}",
                   empty),
        "rows row/items/4");
    assert_contains(read_event(state, NULL, empty), "neither `before` nor the message's key");
    assert_contains(read_event(state, "{'other':2}", empty), "neither `before` nor the message's key");
    assert_contains(read_event(state, "{'id':true,", empty), "the message's key: invalid JSON");
}

static void a_tombstone_deletes_unless_there_are_transactions(void **state)
{
    assert_string_equal(read_event(state, "{'id':2}", NULL), "rows row/items/2");
    assert_string_equal(read_event(state, "{'id':2}", "{'schema':null,'payload':null}"), "rows row/items/2");
    assert_string_equal(read_event(state, "unreadable", NULL), "nothing");
    assert_string_equal(read_event(state, NULL, NULL), "nothing");
    ((Fixture *)*state)->application->transaction_topic = g_strdup("shop.transaction");
    assert_string_equal(read_event(state, "{'id':2}", NULL), "nothing");
}

static void a_change_of_key_names_the_former_row(void **state)
{
    assert_string_equal(read_event(state, NULL, "{'op':'u','before':null,'after':" ROW "}"),
                        "rows row/items/1 1,123.4567,n");
    assert_string_equal(read_event(state, NULL, "{'op':'u','before':{'id':1,'cost':'?'},'after':" ROW "}"),
                        "rows row/items/1 1,123.4567,n");
    assert_string_equal(read_event(state, NULL, "{'op':'u','before':{'id':9},'after':" ROW "}"),
                        "rows row/items/1<row/items/9 1,123.4567,n");
    assert_string_equal(read_message(*state, "{'id':9}", "{'op':'d'}", "__debezium.newkey", "{'id':1}"),
                        "move moving/row/items/9>row/items/1<row/items/9");
    assert_string_equal(
        read_message(*state, NULL, CREATE, "__debezium.oldkey", "{'schema':null,'payload':{'id':9}}"),
        "rows row/items/1<moving/row/items/9>row/items/1 1,123.4567,n");
    assert_string_equal(read_message(*state, NULL, CREATE, "__debezium.oldkey", "Struct{id=9}"),
                        "rows row/items/1 1,123.4567,n");
}

static void other_operations_are_understood_or_refused(void **state)
{
    assert_string_equal(read_event(state, NULL, "{'op':'r','after':{'id':1,'cost':0}}"),
                        "rows row/items/1 1,0.0000,-");
    assert_string_equal(read_event(state, NULL, "{'op':'t'}"), "truncate row/items/");
    assert_string_equal(read_event(state, NULL, "{'op':'m','message':{'prefix':'p'}}"), "nothing");
    assert_contains(read_event(state, NULL, "{'op':'x'}"), "op: expected c, r, u, d, t or m");
    assert_contains(read_event(state, NULL, "{'op':{}}"), "op: expected c, r, u, d, t or m");
    assert_contains(read_event(state, NULL, "{'op':'u','after':null}"), "after: is missing");
    assert_contains(read_event(state, NULL, "{'op':'c','after':'{}'}"), "after: expected a row");
    assert_contains(read_event(state, NULL, "{'op':'c','after':{'id':1}}"), "after: cost: is missing");
    assert_contains(
        read_event(state, NULL, "{'op':'c','after':{'id':'__debezium_unavailable_value','cost':1}}"),
        "id: is part of the key");
    assert_contains(read_event(state, NULL, ROW), "ExtractNewRecordState");
    assert_contains(read_event(state, NULL, WRAPPED(4, ROW)), "ExtractNewRecordState");
}

static int64_t time_of(void **state, const char *value)
{
    assert_contains(read_event(state, NULL, value), "truncate");
    return ((Fixture *)*state)->posting.posted_at_us;
}

static void an_event_is_posted_at_the_time_of_its_source(void **state)
{
    assert_int_equal(time_of(state, "{'op':'t','source':{'ts_ms':7,'ts_us':7001},'ts_ms':9}"), 7001);
    assert_int_equal(time_of(state, "{'op':'t','source':{'ts_ms':7},'ts_ms':9}"), 7000);
    assert_int_equal(time_of(state, "{'op':'t','source':{'ts_ms':0},'ts_ms':9}"), 9000);
    assert_int_equal(time_of(state, "{'op':'t','source':{'ts_ms':9223372036854775807}}"), 5000);
}

#define PLACED(id, cost, source, place)                                                                      \
    "{'op':'u','after':{'id':" #id ",'cost':" cost "},'source':{" source "},'transaction':{" place "}}"
#define FIRST "'id':'7:100','total_order':1"

static int64_t print_of(void **state, const char *value)
{
    assert_contains(read_event(state, NULL, value), " in 7");
    return ((Fixture *)*state)->posting.state->print;
}

static void an_event_has_its_transaction_and_the_same_print_when_it_comes_again(void **state)
{
    assert_string_equal(read_event(state, NULL, PLACED(1, "0", "", FIRST)), "rows row/items/1 1,0.0000,-");
    ((Fixture *)*state)->application->transaction_topic = g_strdup("shop.transaction");
    assert_string_equal(read_event(state, NULL, PLACED(1, "0", "", FIRST)),
                        "rows row/items/1 1,0.0000,- in 7");
    assert_contains(read_event(state, NULL, PLACED(1, "0", "", "'id':'3e11-fa47:23'")), " in 3e11-fa47:23");
    assert_contains(read_event(state, NULL, PLACED(1, "0", "", "'id':'25:08:01'")), " in 25:08:01");
    assert_contains(read_event(state, NULL, PLACED(1, "0", "", "")), "transaction.id: must have");

    int64_t print = print_of(state, PLACED(1, "1", "'lsn':100,'sequence':'a'", FIRST));
    assert_true(print == print_of(state, PLACED(1, "'JxA='", "'lsn':100", "'id':'7:0','total_order':4")));
    assert_true(print != print_of(state, PLACED(2, "1", "'lsn':100", FIRST)));
    assert_true(print != print_of(state, PLACED(1, "1", "'lsn':101", FIRST)));
    assert_true(print_of(state, PLACED(1, "1", "'pos':4,'row':0", FIRST)) !=
                print_of(state, PLACED(1, "1", "'pos':4,'row':1", FIRST)));
    assert_true(print_of(state, PLACED(1, "1", "", FIRST)) != print_of(state, PLACED(1, "2", "", FIRST)));
    assert_true(print_of(state, PLACED(1, "1", "", "'id':'7:1'")) !=
                print_of(state, PLACED(1, "1", "", "'id':'7:2'")));
}

/* As `ID=EVENTS`, or the reason. */
static const char *read_end(void **state, const char *value)
{
    Fixture *fixture = *state;
    g_autofree char *json = quoted(value);
    g_autoptr(Error) error = NULL;
    TransactionEnd end;
    fixture->text.size = 0;
    if (!posting_read_transaction_end(fixture->reader, &(Message){.value = slice_of_text(json)}, &end,
                                      &error))
        buffer_append_text(&fixture->text, error->message);
    else if (end.id.size > 0)
        buffer_printf(&fixture->text, "%.*s=%d", SLICE_ARGS(end.id), (int)end.events);
    return text_of(&fixture->text);
}

#define END(tables) "{'status':'END','id':'7:9','event_count':111,'data_collections':" tables "}"
#define COUNT(table, count) "{'data_collection':'" table "','event_count':" #count "}"
#define THREE "[" COUNT("public.items", 1) "," COUNT("old.items", 10) "," COUNT("public.my items", 100) "]"

static void an_end_counts_the_events_of_the_tables_that_are_read(void **state)
{
    Application *application = ((Fixture *)*state)->application;
    Datasource *datasource = application->datasources->pdata[0];
    application->transaction_topic = g_strdup("shop.transaction");
    assert_string_equal(read_end(state, END(THREE)), "7=1");
    assert_string_equal(read_end(state, "{'schema':null,'payload':" END(THREE) "}"), "7=1");
    assert_string_equal(read_end(state, END("[" COUNT("db.public.items", 111) "]")), "7=111");
    assert_string_equal(read_end(state, END("null")), "7=111");
    assert_string_equal(read_end(state, "{'status':'END','id':7,'event_count':0,'data_collections':[]}"),
                        "7=0");
    assert_string_equal(read_end(state, "{'status':'BEGIN','id':'7:1','event_count':null}"), "");
    assert_string_equal(read_end(state, NULL), "");
    assert_contains(read_end(state, CREATE), "status: must be BEGIN or END");
    assert_contains(read_end(state, "{'status':'END','id':'7'}"), "event_count: must be a count");
    assert_contains(read_end(state, END("[" COUNT("public.items", -1) "]")), "must be a count");
    assert_contains(read_end(state, END("[1]")), "has no name");

    g_free(datasource->topic);
    datasource->topic = g_strdup("shop.public.my_items");
    assert_string_equal(read_end(state, END(THREE)), "7=100");
    g_free(datasource->topic);
    datasource->topic = g_strdup("routed");
    assert_string_equal(read_end(state, END(THREE)), "7=11");
    assert_string_equal(read_end(state, END("[" COUNT("public.unknown", 111) "]")), "7=111");
    datasource->table = g_strdup("public.*");
    assert_string_equal(read_end(state, END(THREE)), "7=101");
}

#define fixture_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(the_wrapper_makes_no_difference),
        fixture_test(each_message_is_read_by_its_own_schema),
        fixture_test(a_deletion_finds_its_key_in_the_body_or_the_message_key),
        fixture_test(a_tombstone_deletes_unless_there_are_transactions),
        fixture_test(a_change_of_key_names_the_former_row),
        fixture_test(other_operations_are_understood_or_refused),
        fixture_test(an_event_is_posted_at_the_time_of_its_source),
        fixture_test(an_event_has_its_transaction_and_the_same_print_when_it_comes_again),
        fixture_test(an_end_counts_the_events_of_the_tables_that_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
