#include "source/totals.h"

#include <math.h>

#include "codec/value.h"

/* Sums only recognize a row, so they need not be exact. */
#define TOLERANCE 1e-9

static bool is_figure(const Datasource *datasource, size_t field)
{
    return datasource->key_figures.count > 0 ? field_list_has(&datasource->key_figures, field)
                                             : structure_field_summable(datasource->structure, field) &&
                                                   !field_list_has(&datasource->key, field);
}

static double figure_of(const Field *field, Slice value)
{
    Cursor content;
    if (!value_open(field, value, &content))
        return 0;
    if (field->type.meaning == MEANING_DECIMAL)
        return (double)value_take_decimal(&field->type, &content);
    bool whole = field->type.form == FORM_INT || field->type.form == FORM_LONG;
    return whole ? (double)cursor_long(&content) : value_take_real(&field->type, &content);
}

static bool is_label(const Field *field, Slice value)
{
    Cursor content;
    if (field->type.form != FORM_STRING || !value_open(field, value, &content))
        return false;
    Slice bytes = cursor_bytes(&content);
    g_autofree char *text = slice_dup(bytes);
    return g_regex_match_simple("total|\\bsum\\b|summe|gesamt|ergebnis|somme|suma|totaal", text,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Two rows may well have the same figures, so below a single row only a label in the key counts. */
static bool has_label(const Totals *totals, const Slice *values)
{
    const Datasource *datasource = totals->datasource;
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++) {
        if ((totals->rows > 1 || field_list_has(&datasource->key, i)) &&
            is_label(&structure_fields(datasource->structure)[i], values[i]))
            return true;
    }
    return false;
}

bool totals_take(Totals *totals, const Slice *values, Error **error)
{
    const Datasource *datasource = totals->datasource;
    size_t summed = 0, others = 0;
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++) {
        double figure =
            is_figure(datasource, i) ? figure_of(&structure_fields(datasource->structure)[i], values[i]) : 0;
        if (figure != 0)
            ++*(fabs(figure - totals->sums[i]) <= TOLERANCE * fabs(figure) ? &summed : &others);
        totals->sums[i] += figure;
    }
    bool is_total = summed > 0 && summed >= others && has_label(totals, values);
    totals->rows++;
    if (!is_total)
        return true;
    error_raise(error, ERROR_FAILED, "totals_row",
                "the row is labelled as totals, and has the sums of the rows above it");
    return error_hint(error, "remove it; if it is a row like the others, make it the first");
}
