/* Types that need no guess, since the samples' schemas declare them: in Avro, or in Kafka Connect's JSON. */
#include "base/calendar.h"
#include "base/limits.h"
#include "draft/names.h"
#include "draft/sketch.h"

/* For a decimal whose values each have a scale of their own. */
#define OPEN_SCALE 12

typedef struct {
    const char *type;
    const char *logical_type; /* Avro's, or the end of Connect's name; may be empty */
    int64_t precision;        /* both are -1 if unsaid */
    int64_t scale;
} Declaration;

/* Each keeps its unit, since a document may give the bare number. */
static const struct {
    const char *names;
    ColumnType type;
    bool local;
} types[] = {
    {" decimal Decimal VariableScaleDecimal ", TYPE_DECIMAL, false},
    {" date Date IsoDate ", TYPE_DATE, false},
    {" time-millis Time ", TYPE_MILLI_TIME, false},
    {" time-micros MicroTime ", TYPE_TIME, false},
    {" timestamp-millis ", TYPE_MILLI_TIMESTAMP, false},
    {" timestamp-micros ZonedTimestamp ", TYPE_TIMESTAMP, false},
    {" timestamp-nanos ", TYPE_NANO_TIMESTAMP, false},
    {" local-timestamp-millis Timestamp ", TYPE_MILLI_TIMESTAMP, true},
    {" local-timestamp-micros MicroTimestamp ", TYPE_TIMESTAMP, true},
    {" local-timestamp-nanos NanoTimestamp ", TYPE_NANO_TIMESTAMP, true},
    {" string enum duration ", TYPE_STRING, false},
    {" int long int8 int16 int32 int64 ", TYPE_LONG, false},
    {" float double ", TYPE_DOUBLE, false},
    {" boolean ", TYPE_BOOLEAN, false},
    {" bytes fixed ", TYPE_BYTES, false},
};

static const char *last_part(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

static int64_t number_in(const char *text)
{
    gint64 number = -1;
    g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &number, NULL);
    return number;
}

static const Token *connect_field(const Token *schema, const char *name)
{
    const Token *fields = token_member(schema, "fields");
    if (fields == NULL || fields->kind != TOKEN_ARRAY)
        return NULL;
    for (const Token *field = fields + 1; field < token_next(fields); field = token_next(field)) {
        if (g_str_equal(sampled_member(field, "field"), name))
            return field;
    }
    return NULL;
}

static bool read_connect(const Token *schema, char **steps, Declaration *declaration)
{
    for (; *steps != NULL; steps++)
        schema = connect_field(schema, *steps);
    const Token *parameters = token_member(schema, "parameters");
    *declaration = (Declaration){sampled_member(schema, "type"), last_part(sampled_member(schema, "name")),
                                 number_in(sampled_member(parameters, "connect.decimal.precision")),
                                 number_in(sampled_member(parameters, "scale"))};
    return schema != NULL;
}

static const char *text_of(const json_t *string)
{
    return json_is_string(string) ? json_string_value(string) : "";
}

/* NULL for a union of several types. */
static const json_t *avro_without_null(const json_t *type)
{
    if (!json_is_array(type))
        return type;
    bool null_first = g_str_equal(text_of(json_array_get(type, 0)), "null");
    bool nullable = null_first || g_str_equal(text_of(json_array_get(type, 1)), "null");
    return json_array_size(type) == 1U + nullable ? json_array_get(type, null_first) : NULL;
}

/* Of a record, or of the records of an array. */
static const json_t *avro_field(const json_t *type, const char *name)
{
    const json_t *items = avro_without_null(json_object_get(type, "items"));
    const json_t *fields = json_object_get(items ? items : type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        if (g_str_equal(text_of(json_object_get(json_array_get(fields, i), "name")), name))
            return avro_without_null(json_object_get(json_array_get(fields, i), "type"));
    }
    return NULL;
}

static bool read_avro(const json_t *type, char **steps, Declaration *declaration)
{
    for (; *steps != NULL; steps++)
        type = avro_field(type, *steps);
    const json_t *logical = json_object_get(type, "logicalType");
    const json_t *precision = json_object_get(type, "precision");
    *declaration =
        (Declaration){text_of(json_is_object(type) ? json_object_get(type, "type") : type),
                      last_part(text_of(logical ? logical : json_object_get(type, "connect.name"))),
                      precision ? json_integer_value(precision) : -1,
                      precision ? json_integer_value(json_object_get(type, "scale")) : -1};
    return type != NULL;
}

/* A later row is more likely to have the present schema. */
static bool find(const Sketch *sketch, const Column *column, Declaration *declaration)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (sketch->steps != NULL)
        g_strv_builder_addv(builder, (const char **)sketch->steps);
    g_strv_builder_addv(builder, (const char **)column->steps);
    g_auto(GStrv) steps = g_strv_builder_end(builder);
    const Sample *tried = NULL;
    for (guint i = sketch->rows->len; i-- > 0;) {
        const Sample *sample = sketch_row(sketch, i)->sample;
        if (sample != tried &&
            (sample->schema ? read_avro(sample->schema, steps, declaration)
                            : sketch->topic != NULL &&
                                  read_connect(token_member(sample->object, "schema"), steps, declaration)))
            return true;
        tried = sample;
    }
    return false;
}

static bool set_type(Column *column, const char *name)
{
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strstr(types[i].names, word) != NULL) {
            column->type = types[i].type;
            column->local = types[i].local;
            return true;
        }
    }
    return false;
}

static int whole_digits(const Token *value, bool base64)
{
    const char *text = sampled_member(value, "value");
    int64_t bytes = base64 ? (int64_t)strcspn(text, "=") * 3 / 4 : g_utf8_strlen(text, -1), scale = 0;
    token_integer(token_member(value, "scale"), &scale);
    /* A byte has a little under 2.41 decimal digits. */
    return (int)CLAMP(bytes * 241 / 100 + 1 - CLAMP(scale, INT32_MIN, INT32_MAX), 0, DECIMAL_DIGITS_MAX);
}

void column_open_scale(Column *column, const Sketch *sketch)
{
    int scale = OPEN_SCALE;
    for (guint i = 0; i < column->values->len; i++) {
        int digits = whole_digits(column->values->pdata[i], sketch_row(sketch, 0)->sample->schema == NULL);
        scale = MIN(scale, DECIMAL_DIGITS_MAX - digits);
    }
    column->type = TYPE_DECIMAL;
    column->decimal = (DecimalType){DECIMAL_DIGITS_MAX, scale};
    column->rounded = true;
    column->doubt = "has no fixed scale in the source, so the one here is a guess";
}

static void declare_decimal(Column *column, const Sketch *sketch, const Declaration *declaration)
{
    if (declaration->scale < 0 || declaration->scale > DECIMAL_DIGITS_MAX) {
        column_open_scale(column, sketch);
        return;
    }
    bool bounded =
        declaration->precision >= MAX(declaration->scale, 1) && declaration->precision <= DECIMAL_DIGITS_MAX;
    column->decimal =
        (DecimalType){bounded ? (int)declaration->precision : DECIMAL_DIGITS_MAX, (int)declaration->scale};
    column->rounded = false;
}

/* PostgreSQL's TIME may be 24:00, and MySQL's any span. */
static void check_time(Column *column)
{
    int64_t day = calendar_units_per_day(column->type == TYPE_MILLI_TIME ? 3 : 6);
    if (column->kinds == 1U << TOKEN_NUMBER && !column_lies_within(column, 0, day - 1)) {
        column->type = TYPE_LONG;
        column->doubt = "stays a number, since not all its times are within a day";
    }
}

void column_declare(Column *column, const Sketch *sketch)
{
    Declaration declaration = {0};
    column->declared = find(sketch, column, &declaration);
    if (!column->declared)
        return;
    bool decimal = column->type == TYPE_DECIMAL;
    if (!set_type(column, declaration.logical_type) && !set_type(column, declaration.type))
        column->type = TYPE_NONE;
    /* Producers, and Debezium in two of its modes, send exact figures as text or floating point. */
    bool figure = name_is_figure(column->name);
    if (decimal && ((column->type == TYPE_DOUBLE && name_is_money(column->name)) ||
                    (column->type == TYPE_STRING && figure && column->kinds != 0))) {
        column->rounded |= column->type == TYPE_DOUBLE;
        column->type = TYPE_DECIMAL;
        return;
    }
    column->doubt = NULL;
    if (column->type == TYPE_DECIMAL)
        declare_decimal(column, sketch, &declaration);
    if (column->type == TYPE_MILLI_TIME || column->type == TYPE_TIME)
        check_time(column);
}
