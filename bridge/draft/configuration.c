/* A draft as YAML. */
#include "draft/draft.h"
#include "draft/yaml.h"

typedef bool (*ColumnTest)(const Sketch *sketch, const Column *column);

static bool is_any(G_GNUC_UNUSED const Sketch *sketch, G_GNUC_UNUSED const Column *column)
{
    return true;
}

static bool is_rounded(G_GNUC_UNUSED const Sketch *sketch, const Column *column)
{
    return column->type == TYPE_DECIMAL && column->rounded;
}

static char *list_of(const Sketch *sketch, const GPtrArray *columns, ColumnTest test)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = columns->pdata[i];
        g_autofree char *name = yaml_value(column->name);
        if (test(sketch, column))
            g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", name);
    }
    return g_string_free(list, FALSE);
}

static void put_lists(GString *out, const Sketch *sketch)
{
    g_autofree char *key = list_of(sketch, sketch->key, is_any);
    g_autofree char *figures = list_of(sketch, sketch->columns, sketch_is_figure);
    g_autofree char *rounded = list_of(sketch, sketch->columns, is_rounded);
    if (sketch->key_reason != NULL)
        yaml_comment(out, DATASOURCE_DEPTH, "%s", sketch->key_reason);
    yaml_line(out, DATASOURCE_DEPTH, "key: [%s]", key);
    yaml_comment(out, DATASOURCE_DEPTH,
                 "A guess from the names. List all that is summed, and no prices, rates or ids.");
    yaml_line(out, DATASOURCE_DEPTH, "key_figures: [%s]", figures);
    if (rounded[0] == '\0')
        return;
    yaml_comment(out, DATASOURCE_DEPTH,
                 "These may come with any number of places, so those past the scale are rounded.");
    yaml_line(out, DATASOURCE_DEPTH, "round: [%s]", rounded);
}

static void put_product(GString *out, const Column *column)
{
    g_autofree char *left = yaml_value(column->factors[0]->path),
                    *right = yaml_value(column->factors[1]->path);
    yaml_line(out, DATASOURCE_DEPTH + 1, "%s: {multiply: [%s, %s]}", column->name, left, right);
}

static void put_fields(GString *out, const Sketch *sketch)
{
    bool begun = false;
    for (guint i = 0; i < sketch->columns->len; i++) {
        const Column *column = sketch->columns->pdata[i];
        if (g_str_equal(column->name, column->path))
            continue;
        if (!begun)
            yaml_line(out, DATASOURCE_DEPTH, "fields:");
        begun = true;
        if (column->factors[0] != NULL)
            put_product(out, column);
        else
            yaml_put(out, DATASOURCE_DEPTH + 1, column->name, column->path);
    }
}

static void put_remarks(GString *out, const Sketch *sketch)
{
    for (guint i = 0; i < sketch->columns->len; i++) {
        const Column *column = sketch->columns->pdata[i];
        if (column->doubt != NULL)
            yaml_comment(out, DATASOURCE_DEPTH, "%s %s.", column->name, column->doubt);
    }
    for (guint i = 0; i < sketch->omissions->len; i++)
        yaml_comment(out, DATASOURCE_DEPTH, "Left out %s.", (const char *)sketch->omissions->pdata[i]);
    if (sketch->omitted > sketch->omissions->len)
        yaml_comment(out, DATASOURCE_DEPTH, "Left out %u more.", sketch->omitted - sketch->omissions->len);
}

static void put_sketch(GString *out, const Sketch *sketch)
{
    yaml_line(out, DATASOURCE_DEPTH - 1, "%s:", sketch->name);
    yaml_line(out, DATASOURCE_DEPTH, "schema: %s.avsc", sketch->name);
    if (sketch->topic != NULL)
        yaml_put(out, DATASOURCE_DEPTH, "topic", sketch->topic);
    if (sketch->rows_path != NULL)
        yaml_put(out, DATASOURCE_DEPTH, "rows", sketch->rows_path);
    put_lists(out, sketch);
    put_fields(out, sketch);
    g_string_append(out, sketch->advice->str);
    put_remarks(out, sketch);
}

static void put_property(GString *out, int depth, const DraftProperty *property)
{
    if (property->variable != NULL)
        yaml_line(out, depth, "%s: ${%s}", property->name, property->variable);
    else
        yaml_put(out, depth, property->name, property->value);
}

static void put_bridge(GString *out, const DraftOptions *options)
{
    yaml_comment(out, 0,
                 "The prefix of the topics that deltaq creates. No other bridge on the cluster may have it.");
    yaml_put(out, 0, "name", options->name);
    yaml_line(out, 0, "kafka:");
    for (size_t i = 0; i < options->kafka_count; i++)
        put_property(out, 1, &options->kafka[i]);
    if (options->registry.value != NULL)
        put_property(out, 0, &options->registry);
    yaml_comment(out, 0, "The folder in which postings wait for their run.");
    yaml_line(out, 0, "store: ${DELTAQ_STORE:-store}");
}

static void put_application(GString *out, const Draft *draft)
{
    g_autofree char *name = yaml_key(draft->application);
    yaml_line(out, 0, "applications:");
    yaml_line(out, 1, "%s:", name);
    yaml_put(out, APPLICATION_DEPTH, "input", input_names[draft->input]);
    if (draft->options->registry.value != NULL)
        yaml_line(out, APPLICATION_DEPTH, "encoding: avro-confluent");
    if (draft->options->topic == NULL)
        yaml_comment(out, APPLICATION_DEPTH,
                     "The samples came from a file, so check each `topic`. deltaq does not create it.");
    if (draft->input != INPUT_DEBEZIUM)
        yaml_put(out, APPLICATION_DEPTH, "topic", draft->topic);
    g_string_append(out, draft->settings->str);
    yaml_comment(out, APPLICATION_DEPTH,
                 "When deltas are published. This suits a first try; \"0 * * * *\" is hourly.");
    yaml_line(out, APPLICATION_DEPTH, "schedule: every 1m");
    yaml_line(out, APPLICATION_DEPTH, "datasources:");
    for (guint i = 0; i < draft->sketches->len; i++)
        put_sketch(out, draft->sketches->pdata[i]);
}

char *draft_configuration(const Draft *draft)
{
    GString *out = g_string_new(NULL);
    yaml_comment(
        out, 0,
        "Drafted by `deltaq new` from %s (samples: %u). Review it and the schemas before the first `deltaq "
        "serve`: a later change of a key, a key figure or a type may need a new init.",
        draft->options->origin, draft->samples->list->len);
    g_string_append_c(out, '\n');
    put_bridge(out, draft->options);
    put_application(out, draft);
    return g_string_free(out, FALSE);
}
