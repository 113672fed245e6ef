/* Debezium's change events: one sketch for each topic. */
#include "base/limits.h"
#include "draft/advice.h"
#include "draft/draft.h"
#include "draft/identity.h"
#include "draft/names.h"
#include "draft/yaml.h"

/* For a NUMERIC whose column states no scale. */
#define OPEN_SCALE 10

static const Token *unwrap(const Token *object)
{
    const Token *payload = token_member(object, "payload");
    return payload != NULL && token_member(object, "schema") != NULL ? payload : object;
}

static const char *text_at(const Token *object, const char *name)
{
    return sampled_text(token_member(object, name));
}

bool is_debezium_event(const Token *object)
{
    const Token *event = unwrap(object);
    return strlen(text_at(event, "op")) == 1 &&
           (token_member(event, "after") != NULL || token_member(event, "before") != NULL);
}

/* Debezium's default: the prefix, PostgreSQL's schema or MySQL's database, and the table. */
static char *topic_of(const Draft *draft, const Sample *sample, const Token *source)
{
    if (sample->topic != NULL)
        return g_strdup(sample->topic);
    const char *space = *text_at(source, "schema") ? text_at(source, "schema") : text_at(source, "db");
    if (draft->options->topic != NULL || *text_at(source, "name") == '\0' ||
        *text_at(source, "table") == '\0')
        return g_strdup(draft->topic);
    char *topic = g_strjoin(".", text_at(source, "name"), space, text_at(source, "table"), NULL);
    return g_strcanon(topic, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-", '_');
}

static Sketch *sketch_of(Draft *draft, const Sample *sample, GHashTable *names)
{
    const Token *source = token_member(unwrap(sample->object), "source");
    g_autofree char *topic = topic_of(draft, sample, source);
    for (guint i = 0; i < draft->sketches->len; i++) {
        if (g_str_equal(((Sketch *)draft->sketches->pdata[i])->topic, topic))
            return draft->sketches->pdata[i];
    }
    g_autofree char *subject = name_of_subject(topic);
    g_autofree char *name =
        name_unique(*text_at(source, "table") ? text_at(source, "table") : subject, names);
    Sketch *sketch = draft_sketch(draft, name);
    if (sketch != NULL)
        sketch->topic = g_steal_pointer(&topic);
    return sketch;
}

/* The entry of a Connect schema's `fields` that has this name. */
static const Token *schema_field(const Token *schema, const char *name)
{
    const Token *fields = token_member(schema, "fields");
    if (fields == NULL || fields->kind != TOKEN_ARRAY)
        return NULL;
    for (const Token *field = fields + 1; field < token_next(fields); field = token_next(field)) {
        if (g_str_equal(text_at(field, "field"), name))
            return field;
    }
    return NULL;
}

static const Token *declaration_of(const Sketch *sketch, const Column *column)
{
    for (guint i = sketch->rows->len; i-- > 0;) {
        const Token *row =
            schema_field(token_member(sketch_row(sketch, i)->sample->object, "schema"), "after");
        const Token *field = schema_field(row, column->steps[0]);
        if (field != NULL)
            return field;
    }
    return NULL;
}

static void declare_decimal(Column *column, const Token *parameters)
{
    gint64 scale = OPEN_SCALE, precision = DECIMAL_DIGITS_MAX;
    if (!g_ascii_string_to_signed(text_at(parameters, "scale"), 10, 0, DECIMAL_DIGITS_MAX, &scale, NULL))
        column->doubt = "has no fixed scale in the source, so the one here is a guess";
    g_ascii_string_to_signed(text_at(parameters, "connect.decimal.precision"), 10, MAX(scale, 1),
                             DECIMAL_DIGITS_MAX, &precision, NULL);
    column->decimal = (DecimalType){(int)precision, (int)scale};
}

static ColumnType declared_type(const Token *field)
{
    /* The end of a logical type's name, or else the type. */
    static const struct {
        const char *name;
        ColumnType type;
    } types[] = {
        {"Decimal", TYPE_DECIMAL},     {".Date", TYPE_DATE},       {"NanoTimestamp", TYPE_NANO_TIMESTAMP},
        {"Timestamp", TYPE_TIMESTAMP}, {"ZonedTime", TYPE_STRING}, {"Time", TYPE_TIME},
        {"int8", TYPE_LONG},           {"int16", TYPE_LONG},       {"int32", TYPE_LONG},
        {"int64", TYPE_LONG},          {"float", TYPE_DOUBLE},     {"double", TYPE_DOUBLE},
        {"boolean", TYPE_BOOLEAN},     {"string", TYPE_STRING},    {"bytes", TYPE_BYTES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_str_has_suffix(text_at(field, "name"), types[i].name) ||
            g_str_equal(text_at(field, "type"), types[i].name))
            return types[i].type;
    }
    return TYPE_NONE;
}

static void declare(Column *column, const Token *field)
{
    ColumnType type = declared_type(field);
    /* With decimal.handling.mode string or double, the schema no longer says that it is a decimal. */
    if (column->type == TYPE_DECIMAL && name_is_money(column->name) &&
        (type == TYPE_DOUBLE || (type == TYPE_STRING && column->kinds != 0))) {
        column->rounded = type == TYPE_DOUBLE;
        return;
    }
    column->type = type;
    column->rounded = false;
    column->doubt = NULL;
    if (type == TYPE_DECIMAL)
        declare_decimal(column, token_member(field, "parameters"));
    if (type == TYPE_NONE)
        column->fault = "a row is flat, so it cannot hold an array, map or struct";
}

static bool take_message_key(Sketch *sketch)
{
    const Token *key = NULL;
    for (guint i = 0; key == NULL && i < sketch->rows->len; i++)
        key = unwrap(sketch_row(sketch, i)->sample->key_object);
    if (key == NULL || key->kind != TOKEN_OBJECT)
        return false;
    for (const Token *name = key + 1; name < token_next(key); name = token_next(name + 1)) {
        Column *column = sketch_column(sketch, sampled_text(name));
        if (column != NULL && !g_ptr_array_find(sketch->key, column, NULL))
            g_ptr_array_add(sketch->key, column);
    }
    return sketch->key->len > 0;
}

static bool choose_key(Sketch *sketch, Error **error)
{
    if (take_message_key(sketch)) {
        sketch->key_reason = g_strdup("From the messages' keys.");
        return true;
    }
    g_autofree char *noun = name_singular(sketch->name);
    Column *first = sketch_column(sketch, "id");
    first = first ? first : identity_of_document(sketch, noun);
    if (first == NULL) {
        error_set(error, ERROR_FAILED, "no column identifies the rows of %s", sketch->name);
        return error_hint(error, "sample inserts or updates from the topic, whose keys name the primary key");
    }
    g_ptr_array_add(sketch->key, first);
    Column *line = g_str_equal(first->name, "id") ? NULL : identity_of_line(sketch);
    if (line != NULL)
        g_ptr_array_add(sketch->key, line);
    sketch->key_reason =
        g_strdup("A guess, since the samples have no keys: it must be the table's primary key.");
    return true;
}

/* Says what only a schema could have told. Returns whether a decimal came as text. */
static bool doubt_undeclared(Sketch *sketch, Column *column)
{
    if (column->type == TYPE_STRING && column->kinds != 0 &&
        (name_is_measure(column->name) || name_is_summable(column->name)))
        column->doubt =
            "may be a decimal in base64. If so, give it the type decimal with exactly the column's scale, "
            "and set `decimals: base64`";
    if (column->type == TYPE_LONG && name_has(column->name, "date day"))
        column->doubt = "may count days. If so, give it the logical type date";
    if (column->type == TYPE_LONG &&
        name_has(column->name, "at time timestamp datetime ts created updated modified")) {
        yaml_comment(
            sketch->advice, DATASOURCE_DEPTH,
            "If %s is a time, give it a logical type, and say whether it counts ms, us or ns:", column->name);
        yaml_line(sketch->advice, DATASOURCE_DEPTH, "# time_units: {%s: us}", column->name);
    }
    return column->type == TYPE_DECIMAL && (column->kinds & 1U << TOKEN_STRING) != 0;
}

static void add_events(Draft *draft)
{
    g_autoptr(GHashTable) names = name_set_new();
    for (guint i = 0; i < draft->samples->list->len; i++) {
        const Sample *sample = sample_at(draft->samples, i);
        const Token *row = token_member(unwrap(sample->object), "after");
        Sketch *sketch = is_debezium_event(sample->object) ? sketch_of(draft, sample, names) : NULL;
        if (sketch == NULL)
            continue;
        g_ptr_array_index(draft->topics, i) = sketch->topic;
        /* A before image may have blanks for all but the key, which would mislead. */
        if (row != NULL && row->kind == TOKEN_OBJECT)
            sketch_add_row(sketch, row, sample, i);
    }
}

/* After the topics' prefix, since other tables of that database may join it. */
static void name_application(Draft *draft)
{
    const char *topic = ((const Sketch *)draft->sketches->pdata[0])->topic;
    if (draft->options->application != NULL || strchr(topic, '.') == NULL)
        return;
    g_autofree char *prefix = g_strndup(topic, strcspn(topic, "."));
    g_free(draft->application);
    draft->application = name_for_avro(prefix);
}

static void put_settings(Draft *draft, bool undeclared, bool decimal_text)
{
    if (undeclared) {
        yaml_comment(
            draft->settings, APPLICATION_DEPTH,
            "The events have no schema, so types are guesses. This says how a decimal is written: base64 is "
            "Debezium's default, and string is for decimal.handling.mode=string.");
        yaml_line(draft->settings, APPLICATION_DEPTH,
                  decimal_text ? "decimals: string" : "# decimals: base64");
    }
    yaml_comment(
        draft->settings, APPLICATION_DEPTH,
        "With provide.transaction.metadata=true in the connector, this keeps source transactions whole:");
    yaml_line(draft->settings, APPLICATION_DEPTH, "# transaction_topic: PREFIX.transaction");
}

bool draft_debezium(Draft *draft, Error **error)
{
    add_events(draft);
    name_application(draft);
    bool undeclared = false, decimal_text = false;
    for (guint i = 0; i < draft->sketches->len; i++) {
        Sketch *sketch = draft->sketches->pdata[i];
        sketch_find_columns(sketch, false);
        for (guint k = 0; k < sketch->columns->len; k++) {
            const Token *field = declaration_of(sketch, sketch->columns->pdata[k]);
            if (field != NULL)
                declare(sketch->columns->pdata[k], field);
        }
        sketch_settle_columns(sketch);
        for (guint k = 0; k < sketch->columns->len; k++) {
            if (declaration_of(sketch, sketch->columns->pdata[k]) == NULL) {
                undeclared = true;
                decimal_text |= doubt_undeclared(sketch, sketch->columns->pdata[k]);
            }
        }
        if (!choose_key(sketch, error))
            return false;
        advise_figures(sketch, NULL);
    }
    put_settings(draft, undeclared, decimal_text);
    return true;
}
