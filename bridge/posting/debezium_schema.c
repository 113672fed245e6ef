#include "posting/debezium_schema.h"

#include "base/decimal.h"

#define CONNECT "org.apache.kafka.connect.data."
#define DEBEZIUM_TIME "io.debezium.time."

/* The other logical types, such as Json, Uuid, Enum, Year and ZonedTimestamp, are plain. */
static const struct {
    const char *name;
    Column column;
} logical_types[] = {
    {CONNECT "Decimal", {COLUMN_DECIMAL, 0}},
    {CONNECT "Date", {COLUMN_DATE, 0}},
    {CONNECT "Time", {COLUMN_TIME, 3}},
    {CONNECT "Timestamp", {COLUMN_TIMESTAMP, 3}},
    {DEBEZIUM_TIME "Date", {COLUMN_DATE, 0}},
    {DEBEZIUM_TIME "Time", {COLUMN_TIME, 3}},
    {DEBEZIUM_TIME "MicroTime", {COLUMN_TIME, 6}},
    {DEBEZIUM_TIME "NanoTime", {COLUMN_TIME, 9}},
    {DEBEZIUM_TIME "Timestamp", {COLUMN_TIMESTAMP, 3}},
    {DEBEZIUM_TIME "MicroTimestamp", {COLUMN_TIMESTAMP, 6}},
    {DEBEZIUM_TIME "NanoTimestamp", {COLUMN_TIMESTAMP, 9}},
    {DEBEZIUM_TIME "MicroDuration", {COLUMN_DURATION, 6}},
    {DEBEZIUM_TIME "NanoDuration", {COLUMN_DURATION, 9}},
    {"io.debezium.data.Bits", {COLUMN_BITS, 0}},
};

/* `parameter` is the scale or the length. A decimal with no usable scale must not pass for a whole number. */
static Column column_of(Slice type, Slice logical_type, Slice parameter)
{
    Column column = {slice_equal(type, slice_of_text("bytes")) ? COLUMN_BYTES : COLUMN_PLAIN, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(logical_types); i++) {
        if (slice_equal(logical_type, slice_of_text(logical_types[i].name)))
            column = logical_types[i].column;
    }
    if (column.kind != COLUMN_DECIMAL && column.kind != COLUMN_BITS)
        return column;
    Decimal digits = 0;
    if (decimal_parse(parameter, (DecimalType){.precision = 9}, false, &digits) != DECIMAL_OK)
        return (Column){column.kind == COLUMN_BITS ? COLUMN_BITS : COLUMN_BYTES, 0};
    return (Column){column.kind, (int)digits};
}

static Column *column_named(const GPtrArray *names, Column *columns, Slice name)
{
    for (guint i = 0; i < names->len; i++) {
        if (slice_equal(name, slice_of_text(names->pdata[i])))
            return &columns[i];
    }
    return NULL;
}

static Slice member_text(const Token *object, const char *name)
{
    const Token *value = token_member(object, name);
    return value != NULL && value->kind < TOKEN_ARRAY ? token_text(value) : slice_of_text("");
}

static const Token *connect_fields(const Token *schema)
{
    static const Token none = {.kind = TOKEN_ARRAY};
    const Token *fields = token_member(schema, "fields");
    return fields != NULL && fields->kind == TOKEN_ARRAY ? fields : &none;
}

void columns_from_connect(const Token *schema, const GPtrArray *names, Column *columns)
{
    memset(columns, 0, names->len * sizeof *columns);
    const Token *outer = connect_fields(schema), *fields = outer;
    for (const Token *field = outer + 1; field < token_next(outer); field = token_next(field)) {
        if (slice_equal(member_text(field, "field"), slice_of_text("after")) &&
            connect_fields(field)->size > 0)
            fields = connect_fields(field);
    }
    for (const Token *field = fields + 1; field < token_next(fields); field = token_next(field)) {
        Column *column = column_named(names, columns, member_text(field, "field"));
        if (column == NULL)
            continue;
        const Token *parameters = token_member(field, "parameters");
        *column = column_of(member_text(field, "type"), member_text(field, "name"),
                            member_text(parameters, token_member(parameters, "scale") ? "scale" : "length"));
    }
}

static Slice text_of(const json_t *string)
{
    return slice_of_text(json_is_string(string) ? json_string_value(string) : "");
}

/* Of a union, the branch that is not null. */
static const json_t *avro_type(const json_t *field)
{
    const json_t *type = json_object_get(field, "type");
    if (!json_is_array(type))
        return type;
    return json_array_get(type, slice_equal(text_of(json_array_get(type, 0)), slice_of_text("null")));
}

void columns_from_avro(const json_t *schema, const GPtrArray *names, Column *columns)
{
    memset(columns, 0, names->len * sizeof *columns);
    const json_t *outer = json_object_get(schema, "fields"), *fields = outer;
    for (size_t i = 0; i < json_array_size(outer); i++) {
        const json_t *field = json_array_get(outer, i), *inner = json_object_get(avro_type(field), "fields");
        if (inner != NULL && slice_equal(text_of(json_object_get(field, "name")), slice_of_text("after")))
            fields = inner;
    }
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i), *type = avro_type(field);
        Column *column = column_named(names, columns, text_of(json_object_get(field, "name")));
        if (column == NULL)
            continue;
        const json_t *parameters = json_object_get(type, "connect.parameters");
        const json_t *scale = json_object_get(parameters, "scale");
        *column = column_of(text_of(json_is_object(type) ? json_object_get(type, "type") : type),
                            text_of(json_object_get(type, "connect.name")),
                            text_of(scale ? scale : json_object_get(parameters, "length")));
    }
}
