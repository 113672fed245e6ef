/* Whatever the samples hold, the draft loads and takes each of them. */
#include "drafted.h"

enum {
    SEEDS = 200,
    DEPTH_MAX = 3,
    FLAVOURS = 8,
};

/* As inside JSON strings. */
static const char *const names[] = {
    "amount",     "Amount",   "quantity", "unit_price", "line",    "position", "line_value", "order_id",
    "items",      "a",        "a_b",      "b",          "a/b",     "~1",       "0",          "12",
    "_index",     "_mode",    "null",     "",           "${HOME}", "$$",       "x: y",       "# z",
    "'",          "\\\"\\\\", "\\n- [",   "\\u0000",    "\\u2028", "日本",     "é",          "type",
    "updated_at", "version",  ".",        "*",          " ",       "<<",       "string",     "\\ufeff"};

static const char *const scalars[FLAVOURS][5] = {
    {"1", "0", "-7", "20", "1709285400000"},
    {"1.5", "-0.0", "1e-3", "2E+5", "0.30000000000000004"},
    {"9223372036854775807", "-9223372036854775808", "1e33", "1e-45",
     "123456789012345678901234567890.123456789"},
    {"\"1.50\"", "\"-2\"", "\"1.5\"", "\"3e2\"", "\"0.000000000001\""},
    {"\"2024-02-29\"", "\"0001-01-01\"", "\"9999-12-31\"", "\"1970-01-01\"", "null"},
    {"\"2024-03-01T09:30:00Z\"", "\"2024-03-01 09:30\"", "\"2024-03-01T09:30:00.123456789Z\"",
     "\"9999-12-31T23:59:59Z\"", "\"08:26:00\""},
    {"\"\"", "\"return\"", "\"007\"", "\"a\\u0000b\"", "\"${X}\\n\""},
    {"true", "false", "null", "true", "null"},
};

typedef struct {
    GRand *random;
    GString *out;
} Maker;

static guint pick(Maker *maker, guint count)
{
    return (guint)g_rand_int_range(maker->random, 0, (gint32)count);
}

static void put_members(Maker *maker, guint32 parent, int depth);

/* Under one seed a place mostly keeps its kind of value, as it does with real producers. */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static void put_value(Maker *maker, guint32 place, int depth)
{
    guint kinds = depth < DEPTH_MAX ? FLAVOURS + 3 : FLAVOURS;
    guint kind = pick(maker, 12) == 0 ? pick(maker, kinds) : (place >> 16) % kinds;
    if (kind < FLAVOURS) {
        g_string_append(maker->out, scalars[kind][pick(maker, G_N_ELEMENTS(scalars[0]))]);
        return;
    }
    bool array = kind > FLAVOURS;
    g_string_append(maker->out, array ? "[" : "");
    for (guint i = 0, count = array ? pick(maker, 4) : 1; i < count; i++) {
        g_string_append(maker->out, i > 0 ? ",{\"n\":1" : "{\"n\":1");
        put_members(maker, place, depth + 1);
    }
    g_string_append(maker->out, array ? "]" : "");
}

/* Ends an object that has a member already. */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static void put_members(Maker *maker, guint32 parent, int depth)
{
    for (guint32 i = 0; i < G_N_ELEMENTS(names); i++) {
        guint32 place = (parent ^ (parent >> 13) ^ (i * 0x85ebca6bU)) * 0x9e3779b1U;
        if ((place >> 28) % 4 != 0 || pick(maker, 5) == 0)
            continue;
        g_string_append_printf(maker->out, ",\"%s\":", names[i]);
        put_value(maker, place, depth);
    }
    g_string_append_c(maker->out, '}');
}

static void check_seeds(const char *before, const char *after, InputKind input)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) lines = g_string_new(NULL);
        Maker maker = {random, lines};
        guint32 root = g_rand_int(random);
        for (guint id = 1 + pick(&maker, 5); id > 0; id--) {
            g_string_append_printf(lines, "%u\t%s{\"id\":%u", id, before, id);
            put_members(&maker, root, 1);
            g_string_append_printf(lines, "%s\n", after);
        }
        g_autoptr(Drafted) result = drafted_verbatim(lines->str, input == INPUT_DOCUMENTS ? "id" : NULL);
        if (result->error != NULL || result->trial->misfits->len > 0)
            print_error("seed %u\n", seed);
        assert_all_fit(result);
        assert_int_equal(result->draft->input, input);
    }
}

static void documents_fit(G_GNUC_UNUSED void **state)
{
    check_seeds("", "", INPUT_DOCUMENTS);
}

static void changes_fit(G_GNUC_UNUSED void **state)
{
    check_seeds("{\"changes\":{\"item\":[{\"after\":", "}]}}", INPUT_CHANGES);
}

static void events_fit(G_GNUC_UNUSED void **state)
{
    check_seeds("{\"op\":\"c\",\"after\":", "}", INPUT_DEBEZIUM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documents_fit),
        cmocka_unit_test(changes_fit),
        cmocka_unit_test(events_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
