/* The compiled plans against Avro C, on seeded random schemas and values. */
#include "unit.h"

#include <avro.h>

#include "codec/row.h"
#include "codec/value.h"

enum {
    SCHEMAS = 300,
    ROWS = 20,
    FIELDS_MAX = 12,
    ROW_BYTES = 1024,
    FIXED_BYTES = 5
};

static char *random_schema(GRand *random)
{
    static const char *const plain[] = {
        "'boolean'",
        "'int'",
        "'long'",
        "'float'",
        "'double'",
        "'bytes'",
        "'string'",
        "{'type':'long','logicalType':'timestamp-millis'}",
        "{'type':'int','logicalType':'date'}",
        "{'type':'bytes','logicalType':'decimal','precision':38,'scale':7}",
        "{'type':'enum','name':'N@','symbols':['A','B','C']}",
        "{'type':'fixed','name':'N@','size':5}",
        "{'type':'fixed','name':'N@','size':5,'logicalType':'decimal','precision':11}"};
    static const char *const unions[][2] = {{"", ""}, {"['null',", "]"}, {"[", ",'null']"}};
    GString *text = g_string_new("{'type':'record','name':'R','fields':[");
    for (int i = g_rand_int_range(random, 0, FIELDS_MAX); i >= 0; i--) {
        const char *const *around = unions[g_rand_int(random) % G_N_ELEMENTS(unions)];
        const char *type = plain[g_rand_int(random) % G_N_ELEMENTS(plain)];
        g_string_append_printf(text, "{'name':'f@','type':%s%s%s}%s", around[0], type, around[1],
                               i > 0 ? "," : "]}");
        g_strdelimit(text->str, "@", (char)('a' + i));
    }
    return g_strdelimit(g_string_free(text, FALSE), "'", '"');
}

static int set_random(GRand *random, const ValueType *type, avro_value_t *value)
{
    static const char *const texts[] = {"", "a", "plain words", "\"\\\n\x01", "größer als 😀"};
    int64_t number = (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
    number >>= g_rand_int_range(random, 0, 64);
    g_auto(Buffer) bytes = {0};
    decimal_put_bytes(type->size > 0 ? number % 99999999999 : number,
                      type->size > 0 ? FIXED_BYTES : decimal_size(number), &bytes);
    switch (avro_value_get_type(value)) {
    case AVRO_BOOLEAN:
        return avro_value_set_boolean(value, number % 2 != 0);
    case AVRO_INT32:
        return avro_value_set_int(value, (int32_t)number);
    case AVRO_INT64:
        return avro_value_set_long(value, number);
    case AVRO_FLOAT:
        return avro_value_set_float(value, (float)number / 7);
    case AVRO_DOUBLE:
        return avro_value_set_double(value, (double)number / 7);
    case AVRO_BYTES:
        return avro_value_set_bytes(value, bytes.data, bytes.size);
    case AVRO_FIXED:
        return avro_value_set_fixed(value, bytes.data, bytes.size);
    case AVRO_STRING:
        return avro_value_set_string(value, texts[(uint64_t)number % G_N_ELEMENTS(texts)]);
    case AVRO_ENUM:
        return avro_value_set_enum(value, (int)((uint64_t)number % 3));
    default:
        return avro_value_set_null(value);
    }
}

static Slice write_random_row(GRand *random, const Structure *structure, avro_value_t *record, char *bytes)
{
    for (size_t i = 0; i < structure_field_count(structure); i++) {
        avro_value_t field;
        g_assert_cmpint(avro_value_get_by_index(record, i, &field, NULL), ==, 0);
        avro_value_t value = field;
        if (avro_value_get_type(&field) == AVRO_UNION)
            g_assert_cmpint(avro_value_set_branch(&field, g_rand_boolean(random), &value), ==, 0);
        assert_int_equal(set_random(random, &structure_fields(structure)[i].type, &value), 0);
    }
    avro_writer_t writer = avro_writer_memory(bytes, ROW_BYTES);
    assert_int_equal(avro_value_write(writer, record), 0);
    Slice row = slice_of(bytes, (size_t)avro_writer_tell(writer));
    avro_writer_free(writer);
    return row;
}

/* Through JSON and through plain text, our encoding must come out as Avro C's. */
static void assert_round_trip(const Structure *structure, Slice row, Tokenizer *tokenizer)
{
    Slice values[FIELDS_MAX];
    Cursor cursor = cursor_of(row);
    assert_true(row_split(structure, &cursor, values, NULL) && cursor_left(&cursor) == 0);
    g_auto(Buffer) json = {0};
    buffer_append_byte(&json, '{');
    row_put_json_members(structure, values, &json);
    buffer_append_byte(&json, '}');
    const Token *object = token_parse(tokenizer, buffer_slice(&json), NULL);
    assert_non_null(object);
    g_auto(Buffer) encoded = {0};
    for (size_t i = 0; i < structure_field_count(structure); i++) {
        const Field *field = &structure_fields(structure)[i];
        assert_true(value_from_token(field, &object[2 + 2 * i], false, &encoded, NULL));
        g_auto(Buffer) text = {0};
        g_auto(Buffer) again = {0};
        row_value_put_text(structure, i, values[i], &text);
        assert_true(row_value_null(structure, i, values[i]) ||
                    (value_from_text(field, buffer_slice(&text), false, &again, NULL) &&
                     slice_equal(buffer_slice(&again), values[i])));
    }
    assert_true(slice_equal(buffer_slice(&encoded), row));
}

/* A cut row is refused; a mutated one is refused, or Avro C reads it too. */
static void assert_damage_is_safe(GRand *random, const Structure *structure, Slice row, avro_value_t *record)
{
    Slice values[FIELDS_MAX];
    g_autofree uint8_t *copy = g_memdup2(row.data, row.size);
    Cursor cursor = cursor_of(slice_of(copy, g_rand_int(random) % row.size));
    assert_false(row_split(structure, &cursor, values, NULL));
    size_t position = g_rand_int(random) % row.size;
    copy[position] = (uint8_t)g_rand_int(random);
    cursor = cursor_of(slice_of(copy, row.size));
    if (!row_split(structure, &cursor, values, NULL))
        return;
    g_auto(Buffer) json = {0};
    row_put_json_members(structure, values, &json);
    avro_reader_t reader = avro_reader_memory((char *)copy, cursor.at - copy);
    assert_int_equal(avro_value_read(reader, record), 0);
    assert_int_not_equal(avro_skip(reader, 1), 0);
    avro_reader_free(reader);
}

static void plans_agree_with_avro_c(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tokenizer) tokenizer = tokenizer_new();
    for (guint32 seed = 0; seed < SCHEMAS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *text = random_schema(random);
        g_autoptr(Structure) structure = structure_parse(slice_of_text(text), NULL);
        assert_non_null(structure);
        avro_schema_t schema = NULL;
        assert_int_equal(avro_schema_from_json_length(text, strlen(text), &schema), 0);
        avro_value_iface_t *class = avro_generic_class_from_schema(schema);
        for (int i = 0; i < ROWS; i++) {
            avro_value_t record;
            assert_int_equal(avro_generic_value_new(class, &record), 0);
            char bytes[ROW_BYTES];
            Slice row = write_random_row(random, structure, &record, bytes);
            assert_round_trip(structure, row, tokenizer);
            assert_damage_is_safe(random, structure, row, &record);
            avro_value_decref(&record);
        }
        avro_value_iface_decref(class);
        avro_schema_decref(schema);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_agree_with_avro_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
