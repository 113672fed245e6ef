/* Debezium's change events: one sketch for each topic. */
#include "draft/advice.h"
#include "draft/draft.h"
#include "draft/identity.h"
#include "draft/names.h"
#include "draft/yaml.h"

static const Token *unwrap(const Token *object)
{
    const Token *payload = token_member(object, "payload");
    return payload != NULL && token_member(object, "schema") != NULL ? payload : object;
}

bool is_debezium_event(const Token *object)
{
    const Token *event = unwrap(object);
    return strlen(sampled_member(event, "op")) == 1 &&
           (token_member(event, "after") != NULL || token_member(event, "before") != NULL);
}

/* Debezium's default: the prefix, PostgreSQL's schema or MySQL's database, and the table. */
static char *topic_of(const Draft *draft, const Sample *sample, const Token *source)
{
    if (sample->message.topic != NULL)
        return g_strdup(sample->message.topic);
    const char *space =
        *sampled_member(source, "schema") ? sampled_member(source, "schema") : sampled_member(source, "db");
    if (draft->options->topic != NULL || *sampled_member(source, "name") == '\0' ||
        *sampled_member(source, "table") == '\0')
        return g_strdup(draft->topic);
    char *topic =
        g_strjoin(".", sampled_member(source, "name"), space, sampled_member(source, "table"), NULL);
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
        name_unique(*sampled_member(source, "table") ? sampled_member(source, "table") : subject, names);
    Sketch *sketch = draft_sketch(draft, name);
    if (sketch != NULL)
        sketch->topic = g_steal_pointer(&topic);
    return sketch;
}

static bool take_message_key(Sketch *sketch)
{
    const Token *key = NULL;
    for (guint i = 0; key == NULL && i < sketch->rows->len; i++)
        key = unwrap(sketch_row(sketch, i)->sample->key);
    if (key == NULL || key->kind != TOKEN_OBJECT)
        return false;
    bool whole = true;
    for (const Token *name = key + 1; name < token_next(key); name = token_next(name + 1)) {
        Column *column = sketch_column(sketch, sampled_text(name));
        whole &= column != NULL;
        if (column != NULL && !g_ptr_array_find(sketch->key, column, NULL))
            g_ptr_array_add(sketch->key, column);
    }
    if (sketch->key->len > 0)
        sketch->key_reason =
            g_strdup(whole ? "From the messages' keys."
                           : "Check it: the messages' keys also have a member that is no field.");
    return sketch->key->len > 0;
}

static bool choose_key(Sketch *sketch, Error **error)
{
    if (take_message_key(sketch))
        return true;
    g_autofree char *noun = name_singular(sketch->name);
    Column *first = sketch_column(sketch, "id");
    first = first ? first : identity_of_document(sketch, noun);
    if (first == NULL) {
        error_raise(error, ERROR_FAILED, "key_not_found", "no column identifies the rows of {datasource}",
                    fact_text("datasource", sketch->name));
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

static bool has_own_scales(const Column *column)
{
    for (guint i = 0; i < column->values->len; i++) {
        const Token *value = column->values->pdata[i];
        if (value->size != 4 || !token_member(value, "scale") || !token_member(value, "value"))
            return false;
    }
    return column->kinds == 1U << TOKEN_OBJECT;
}

/* For what only a schema could have told. */
static void guess(Column *column, const Sketch *sketch)
{
    bool figure = name_is_figure(column->name);
    if (has_own_scales(column)) {
        column_open_scale(column, sketch);
    } else if (column->type == TYPE_STRING && column->kinds != 0 && figure) {
        column->doubt =
            "may be a decimal in base64. If so, give it the type decimal with exactly the column's "
            "scale, list it in `key_figures` if it is summed, and set `decimals: base64`";
    } else if (column->type == TYPE_LONG && name_is_instant(column->name) && column_counts_time(column, 1)) {
        column->type = TYPE_DATE;
        column->doubt = "is taken for days since 1970, by its name and size";
    }
}

static void put_time_units(Sketch *sketch)
{
    static const char *const units[] = {
        [TYPE_MILLI_TIMESTAMP] = "ms", [TYPE_TIMESTAMP] = "us", [TYPE_NANO_TIMESTAMP] = "ns"};
    bool begun = false;
    for (guint i = 0; i < sketch->columns->len; i++) {
        const Column *column = sketch->columns->pdata[i];
        if (column->declared || !column_is_timestamp(column) || column->kinds != 1U << TOKEN_NUMBER)
            continue;
        if (!begun)
            yaml_line(sketch->advice, DATASOURCE_DEPTH, "time_units:");
        begun = true;
        yaml_put(sketch->advice, DATASOURCE_DEPTH + 1, column->name, units[column->type]);
    }
}

static bool complete_sketch(Sketch *sketch, Error **error)
{
    sketch->steps = g_strdupv((char *[]){"after", NULL});
    sketch_find_columns(sketch, false);
    for (guint i = 0; i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        if (!column->declared)
            guess(column, sketch);
    }
    sketch_settle_columns(sketch);
    if (!choose_key(sketch, error))
        return false;
    put_time_units(sketch);
    advise_figures(sketch, NULL);
    return true;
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

static void put_decimals(Draft *draft)
{
    bool undeclared = false, text = false;
    for (guint i = 0; i < draft->sketches->len; i++) {
        const GPtrArray *columns = ((const Sketch *)draft->sketches->pdata[i])->columns;
        for (guint k = 0; k < columns->len; k++) {
            const Column *column = columns->pdata[k];
            undeclared |= !column->declared && column->steps != NULL;
            text |= !column->declared && column->type == TYPE_DECIMAL &&
                    (column->kinds & 1U << TOKEN_STRING) != 0;
        }
    }
    if (!undeclared)
        return;
    yaml_comment(
        draft->settings, APPLICATION_DEPTH,
        "The events have no schema, so types are guesses. This says how a decimal is written: base64 is "
        "Debezium's default, and string is for decimal.handling.mode=string.");
    yaml_line(draft->settings, APPLICATION_DEPTH, text ? "decimals: string" : "# decimals: base64");
}

/* The application is named after the topics' prefix, since other tables of that database may join it. */
static void use_prefix(Draft *draft)
{
    const char *topic = ((const Sketch *)draft->sketches->pdata[0])->topic;
    g_autofree char *prefix = g_strndup(topic, strcspn(topic, "."));
    if (draft->options->application == NULL) {
        g_free(draft->application);
        draft->application = name_for_avro(prefix);
    }
    g_autofree char *transactions = g_strconcat(prefix, ".transaction", NULL),
                    *quoted = yaml_value(transactions);
    yaml_comment(
        draft->settings, APPLICATION_DEPTH,
        "With provide.transaction.metadata=true in the connector, this keeps source transactions whole:");
    yaml_line(draft->settings, APPLICATION_DEPTH, "# transaction_topic: %s", quoted);
}

bool draft_debezium(Draft *draft, Error **error)
{
    add_events(draft);
    for (guint i = 0; i < draft->sketches->len; i++) {
        if (!complete_sketch(draft->sketches->pdata[i], error))
            return false;
    }
    put_decimals(draft);
    use_prefix(draft);
    return true;
}
