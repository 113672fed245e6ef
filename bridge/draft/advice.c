#include "draft/advice.h"

#include "base/limits.h"
#include "draft/draft.h"
#include "draft/names.h"
#include "draft/yaml.h"

#define REVERSALS "return returned refund refunded credit reversal storno"

static bool is_number(const Column *column)
{
    return column->type == TYPE_LONG || column->type == TYPE_DECIMAL;
}

static bool is_version(const Column *column)
{
    return (column->type == TYPE_LONG &&
            name_has_only(column->name, "version revision rev seq sequence no number") &&
            !name_has_only(column->name, "no number")) ||
           ((column->type == TYPE_LONG || column_is_timestamp(column)) &&
            name_has(column->name, "updated modified changed"));
}

static bool is_quantity(const Column *column)
{
    return is_number(column) && name_is_quantity(column->name);
}

static bool is_price(const Column *column)
{
    return is_number(column) && name_has(column->name, "price") && !name_is_summable(column->name);
}

static bool is_amount(const Column *column)
{
    return is_number(column) && name_is_money(column->name) && name_is_summable(column->name) &&
           !name_has(column->name, "discount tax vat fee");
}

static const Column *find(const Sketch *sketch, bool (*test)(const Column *column))
{
    for (guint i = 0; i < sketch->columns->len; i++) {
        if (test(sketch->columns->pdata[i]))
            return sketch->columns->pdata[i];
    }
    return NULL;
}

void advise_version(const Sketch *header, GString *settings)
{
    const Column *version = find(header, is_version);
    if (version == NULL || version->values->len < header->rows->len)
        return;
    g_autofree char *path = yaml_value(version->path);
    yaml_comment(settings, APPLICATION_DEPTH,
                 "If this rises with each change, it lets deltaq drop stale postings:");
    yaml_line(settings, APPLICATION_DEPTH, "# version: %s", path);
}

static bool holds_products(const Sketch *sketch, const Column *const *factors, DecimalType type)
{
    g_auto(Buffer) text = {0};
    for (guint i = 0; i < sketch->rows->len; i++) {
        Product product = PRODUCT_ONE;
        for (int k = 0; k < 2; k++) {
            const Token *factor = column_value(factors[k], sketch_row(sketch, i)->object);
            if (!token_is_absent(factor) && product_multiply(&product, token_text(factor)) != DECIMAL_OK)
                return false;
        }
        text.size = 0;
        decimal_put_text(product.unscaled, product.scale, &text);
        if (decimal_parse(buffer_slice(&text), type, true, &(Decimal){0}) != DECIMAL_OK)
            return false;
    }
    return true;
}

/* Not left as a comment, since a key figure that comes later needs a new init. */
static void add_product(Sketch *sketch)
{
    const Column *factors[] = {find(sketch, is_quantity), find(sketch, is_price)};
    if (factors[0] == NULL || factors[1] == NULL || find(sketch, is_amount) != NULL ||
        sketch->columns->len == DRAFT_FIELDS_MAX)
        return;
    int scale = factors[0]->decimal.scale + factors[1]->decimal.scale;
    DecimalType type = {DECIMAL_DIGITS_MAX, MIN(scale, DECIMAL_DIGITS_MAX / 2)};
    if (!holds_products(sketch, factors, type))
        return;
    Column *product = sketch_insert_column(sketch, sketch->columns->len, "line_value", "");
    memcpy(product->factors, factors, sizeof factors);
    product->type = TYPE_DECIMAL;
    product->decimal = type;
    product->rounded = factors[0]->rounded || factors[1]->rounded || scale > type.scale;
    product->doubt = "is not in the samples, and knows no discount or tax";
    sketch_settle_columns(sketch);
}

/* The value that seems to mark a return; NULL if there is none. */
static const char *reversal_in(const Column *column)
{
    if (column->type == TYPE_BOOLEAN)
        return name_has(column->name, REVERSALS) ? "true" : NULL;
    if (!name_has(column->name, "type kind category direction status indicator"))
        return NULL;
    for (guint i = 0; i < column->values->len; i++) {
        const char *text = sampled_text(column->values->pdata[i]);
        if (name_has(text, REVERSALS) && name_has_only(text, REVERSALS " note memo order sales"))
            return text;
    }
    return NULL;
}

static bool marks_reversals(const Column *column)
{
    return reversal_in(column) != NULL;
}

static void advise_sign(Sketch *sketch, const Sketch *header)
{
    const Column *own = find(sketch, marks_reversals);
    const Column *column = own || header == NULL ? own : find(header, marks_reversals);
    bool summed = false;
    for (guint i = 0; i < sketch->columns->len; i++)
        summed |= sketch_is_figure(sketch, sketch->columns->pdata[i]);
    if (column == NULL || !summed)
        return;
    g_autofree char *path = own ? g_strdup(column->path) : column_path(column, "/");
    g_autofree char *key = yaml_key(path), *value = yaml_value(reversal_in(column));
    yaml_comment(sketch->advice, DATASOURCE_DEPTH,
                 "If these have positive figures, but should count against the totals:");
    yaml_line(sketch->advice, DATASOURCE_DEPTH, "# negate_when: {%s: %s}", key, value);
}

void advise_figures(Sketch *sketch, const Sketch *header)
{
    add_product(sketch);
    advise_sign(sketch, header);
}
