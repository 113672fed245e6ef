#include "drafted.h"

static Drafted *drafted_field(const char *name, const char *first, const char *second)
{
    g_autofree char *lines = g_strdup_printf("{'id':1,'%s':%s}\n{'id':2,'%s':%s}", name, first, name, second);
    return drafted(lines);
}

static void a_type_holds_the_samples_and_leaves_room(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"quantity", "1", "-9007199254740993", "'long'"},
        {"quantity", "1", "2.5", DECIMAL(18, 4)},
        {"amount", "10", "20", DECIMAL(18, 4)},
        {"amount_cents", "10", "20", "'long'"},
        {"amount", "'10'", "null", DECIMAL(18, 4)},
        {"amount", "'1.12345'", "3", DECIMAL(21, 7)},
        {"amount", "12345678901234567.89", "1e2", DECIMAL(25, 4)},
        {"amount", "null", "null", DECIMAL(18, 4)},
        {"amount", "'1,50'", "'2'", "'string'"},
        {"serial", "9223372036854775808", "1", DECIMAL(27, 4)},
        {"zip", "'01067'", "'10115'", "'string'"},
        {"version", "'1.10'", "'1.2'", "'string'"},
        {"note", "null", "null", "'string'"},
        {"paid", "true", "null", "'boolean'"},
        {"due", "'2024-02-29'", "null", LOGICAL("int", "date")},
        {"due", "'2024-02-29'", "'2023-02-29'", "'string'"},
        {"due", "'01/02/2024'", "'02/02/2024'", "'string'"},
        {"slot", "'08:26:00'", "'23:59:59.5'", LOGICAL("long", "time-micros")},
        {"score", "'10:15'", "'11:12'", "'string'"},
        {"seen", "'2024-03-01T09:30:00+01:00'", "'2024-03-01 09:30:00.123'",
         LOGICAL("long", "timestamp-micros")},
        {"seen", "'2024-03-01T09:30:00.123456789Z'", "null", LOGICAL("long", "timestamp-nanos")},
        {"createdAt", "1709285400000", "null", LOGICAL("long", "timestamp-millis")},
        {"createdAt", "1709285400000000", "null", LOGICAL("long", "timestamp-micros")},
        {"createdAt", "1709285400", "null", "'long'"},
        {"barcode", "1709285400000", "null", "'long'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Drafted) result = drafted_field(cases[i][0], cases[i][1], cases[i][2]);
        assert_type(result, 0, cases[i][0], cases[i][3]);
    }
}

static void a_doubt_or_an_omission_gets_a_comment(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"amount", "0.30000000000000004", "1", "round: [amount]"},
        {"amount", "'1.234,50'", "'2'", "# amount stays text"},
        {"due", "'01/02/2024'", "null", "# due stays text"},
        {"due", "'5 Mar 2024'", "null", "# due stays text"},
        {"due", "'March 5, 2024'", "null", "# due stays text"},
        {"amount", "1e60", "1", "# Left out amount: its numbers have too many digits."},
        {"note", "null", "null", "# note was always null"},
        {"seen", "'2024-03-01T09:30:00'", "null", "# seen has times with no offset"},
        {"code", "7", "'A7'", "# Left out code: no one type holds all its values"},
        {"tags", "['a']", "[]", "# Left out tags: only an array of objects gives rows."},
        {"lines", "[]", "[]", "# Left out lines: the array was always empty."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Drafted) result = drafted_field(cases[i][0], cases[i][1], cases[i][2]);
        assert_contains(result->yaml, cases[i][3]);
    }
}

static void only_what_can_be_summed_is_a_key_figure(G_GNUC_UNUSED void **state)
{
    g_autoptr(Drafted) result =
        drafted("{'id':1,'VATAmount':1,'vat_rate':19,'unit_price':2,'totalPrice':3,'qty':4,'tax_code':5,"
                "'cost_center_id':6,'weight':7,'age':8,'total':{'amount':9,'currency':'EUR'}}");
    assert_contains(result->yaml, "key_figures: [VATAmount, totalPrice, qty, weight, total_amount]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_type_holds_the_samples_and_leaves_room),
        cmocka_unit_test(a_doubt_or_an_omission_gets_a_comment),
        cmocka_unit_test(only_what_can_be_summed_is_a_key_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
