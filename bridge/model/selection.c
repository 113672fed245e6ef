#include "model/selection.h"

#include <math.h>

#include "base/calendar.h"
#include "base/suggest.h"
#include "codec/value.h"

/* The places on a field's axis, in order. Null and NaN lie outside every range. */
typedef enum {
    RANK_NULL,
    RANK_OPEN_LOW,
    RANK_VALUE,
    RANK_OPEN_HIGH,
    RANK_NAN,
} Rank;

/* A value of any type, as something that compares: its type uses either `number` or `text`. */
typedef struct {
    Decimal number;
    Slice text;
    Rank rank;
} Point;

typedef struct {
    Point low;
    Point high;
} Range;

/* The alternatives for one field. */
typedef struct {
    size_t index;
    const Field *field;
    bool key_figure;
    GArray *ranges;
} Axis;

struct Selection {
    GArray *axes;
    GPtrArray *encoded; /* what the points' texts lie in */
};

/* A real's sign and magnitude bits rise with its value, and the two zeros become one. */
static Point point_of_real(double real)
{
    if (isnan(real))
        return (Point){.rank = RANK_NAN};
    double magnitude = fabs(real);
    int64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return (Point){.rank = RANK_VALUE, .number = real < 0 ? -bits : bits};
}

static Point point_of(const Field *field, Slice value)
{
    const ValueType *type = &field->type;
    Cursor cursor;
    if (!value_open(field, value, &cursor))
        return (Point){.rank = RANK_NULL};
    if (type->form == FORM_FLOAT || type->form == FORM_DOUBLE)
        return point_of_real(value_take_real(type, &cursor));
    Point point = {.rank = RANK_VALUE};
    if (type->meaning == MEANING_DECIMAL)
        point.number = value_take_decimal(type, &cursor);
    else if (type->form == FORM_INT || type->form == FORM_LONG)
        point.number = cursor_long(&cursor);
    else if (type->form == FORM_ENUM)
        point.text = type->symbols[cursor_long(&cursor)];
    else
        point.text = value_take_bytes(type, &cursor);
    return point;
}

static bool at_most(const Point *a, const Point *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank;
    if (a->number != b->number)
        return a->number < b->number;
    size_t shared = MIN(a->text.size, b->text.size);
    int order = shared > 0 ? memcmp(a->text.data, b->text.data, shared) : 0;
    return order != 0 ? order < 0 : a->text.size <= b->text.size;
}

/* Exact, since every end that is not open is a value that the field can have. */
static bool axis_meets(const Axis *axis, const Point *low, const Point *high)
{
    for (guint i = 0; i < axis->ranges->len; i++) {
        const Range *range = &g_array_index(axis->ranges, Range, i);
        if (at_most(&range->low, high) && at_most(low, &range->high))
            return true;
    }
    return false;
}

static Axis *axis_find(const Selection *selection, size_t index)
{
    for (guint i = 0; i < selection->axes->len; i++) {
        Axis *axis = &g_array_index(selection->axes, Axis, i);
        if (axis->index == index)
            return axis;
    }
    return NULL;
}

/* The values that a text stands for: one, or all instants of a day. */
static bool parse_value(Selection *selection, const Field *field, const char *text, Range *range,
                        Error **error)
{
    int64_t days;
    if (field->type.meaning == MEANING_TIMESTAMP &&
        calendar_parse_date(slice_of_text(text), &days) == CALENDAR_OK) {
        Decimal day = calendar_units_per_day(field->type.places);
        range->low = (Point){.rank = RANK_VALUE, .number = MAX(days * day, INT64_MIN)};
        range->high = (Point){.rank = RANK_VALUE, .number = MIN((days + 1) * day - 1, INT64_MAX)};
        return range->low.number <= range->high.number ||
               error_raise(error, ERROR_USAGE, "out_of_range", "{value} is out of range for {type}",
                           fact_text("value", text), fact_text("type", field->type.name));
    }
    Buffer value = {0};
    g_autoptr(Error) cause = NULL;
    bool fits = (*text == '\0' && value_put_null(field, &value, NULL)) ||
                value_from_text(field, slice_of_text(text), false, &value, &cause);
    g_ptr_array_add(selection->encoded, value.data);
    if (!fits)
        return error_raise(error, ERROR_USAGE, "invalid_selection", "{reason}",
                           fact_text("reason", cause->message));
    range->low = range->high = point_of(field, buffer_slice(&value));
    return true;
}

static bool parse_range(Selection *selection, const Field *field, const char *low, const char *high,
                        Range *range, Error **error)
{
    Range from = {.low.rank = RANK_OPEN_LOW}, to = {.high.rank = RANK_OPEN_HIGH};
    if (*low == '\0' && *high == '\0') {
        error_raise(error, ERROR_USAGE, "invalid_range", "the range has neither end");
        return error_hint(error, "to take all rows, leave the condition out");
    }
    if ((*low != '\0' && !parse_value(selection, field, low, &from, error)) ||
        (*high != '\0' && !parse_value(selection, field, high, &to, error)))
        return false;
    *range = (Range){from.low, to.high};
    if (field->type.meaning == MEANING_DURATION || from.low.rank == RANK_NAN || to.high.rank == RANK_NAN) {
        error_raise(error, ERROR_USAGE, "invalid_range",
                    "durations and NaN have no order, so they cannot end a range");
        return error_hint(error, "give each value in a condition of its own");
    }
    if (at_most(&range->low, &range->high))
        return true;
    error_raise(error, ERROR_USAGE, "invalid_range", "'{low}' is above '{high}'", fact_text("low", low),
                fact_text("high", high));
    return error_hint(error, "write LOW..HIGH%s",
                      range->low.text.data ? "; texts and symbols compare by their bytes, so 10 is below 9"
                                           : "");
}

/* The texts between the `..`. A backslash takes the meaning from a dot or a backslash after it. */
static char **split_ends(const char *text)
{
    g_autoptr(GStrvBuilder) ends = g_strv_builder_new();
    g_autoptr(GString) end = g_string_new(NULL);
    for (const char *at = text; *at != '\0'; at++) {
        if (at[0] == '.' && at[1] == '.') {
            g_strv_builder_add(ends, end->str);
            g_string_truncate(end, 0);
            at++;
        } else {
            at += at[0] == '\\' && (at[1] == '.' || at[1] == '\\');
            g_string_append_c(end, *at);
        }
    }
    g_strv_builder_add(ends, end->str);
    return g_strv_builder_end(ends);
}

static bool add_range(Selection *selection, Axis *axis, const char *text, Error **error)
{
    g_auto(GStrv) ends = split_ends(text);
    if (g_strv_length(ends) > 2) {
        error_raise(error, ERROR_USAGE, "invalid_range", "a range has only two ends");
        return error_hint(error, "write \\.. for two dots that are part of a value");
    }
    Range range;
    if (!(ends[1] == NULL ? parse_value(selection, axis->field, ends[0], &range, error)
                          : parse_range(selection, axis->field, ends[0], ends[1], &range, error)))
        return false;
    g_array_append_val(axis->ranges, range);
    return true;
}

static bool selectable(const Datasource *datasource, size_t field)
{
    return datasource->images == IMAGES_BOTH || field_list_has(&datasource->key, field);
}

static bool refuse_field(const Datasource *datasource, const char *name, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++) {
        if (selectable(datasource, i))
            g_ptr_array_add(names, (char *)structure_field_name(datasource->structure, i));
    }
    if (structure_find(datasource->structure, name) < 0)
        error_raise(error, ERROR_USAGE, "unknown_field", "{datasource} has no field '{field}'",
                    fact_text("datasource", datasource->name), fact_text("field", name));
    else
        error_raise(error, ERROR_USAGE, "selection_needs_key",
                    "{datasource} has `images: after`, so only key fields can be selected on: no row would "
                    "say that another has left the selection",
                    fact_text("datasource", datasource->name));
    return error_suggest(error, name, names);
}

static bool add_condition(Selection *selection, const Datasource *datasource, const char *condition,
                          Error **error)
{
    const char *equals = strchr(condition, '=');
    if (!g_utf8_validate(condition, -1, NULL))
        return error_raise(error, ERROR_USAGE, "invalid_utf8", "it is not UTF-8");
    if (equals == NULL) {
        error_raise(error, ERROR_USAGE, "invalid_selection", "it has no '='");
        return error_hint(error, "write FIELD=VALUE or FIELD=LOW..HIGH");
    }
    g_autofree char *name = g_strndup(condition, (size_t)(equals - condition));
    int found = structure_find(datasource->structure, name);
    size_t index = (size_t)found;
    if (found < 0 || !selectable(datasource, index))
        return refuse_field(datasource, name, error);
    if (axis_find(selection, index) == NULL) {
        Axis axis = {index, &structure_fields(datasource->structure)[index],
                     field_list_has(&datasource->key_figures, index),
                     g_array_new(false, false, sizeof(Range))};
        g_array_append_val(selection->axes, axis);
    }
    return add_range(selection, axis_find(selection, index), equals + 1, error);
}

Selection *selection_parse(const Datasource *datasource, const GPtrArray *conditions, Error **error)
{
    g_autoptr(Selection) selection = g_new(Selection, 1);
    *selection = (Selection){g_array_new(false, false, sizeof(Axis)), g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < conditions->len; i++) {
        if (!add_condition(selection, datasource, conditions->pdata[i], error)) {
            g_autofree char *shown = g_utf8_make_valid(conditions->pdata[i], -1);
            error_prefix(error, "the selection %s", shown);
            return NULL;
        }
    }
    return g_steal_pointer(&selection);
}

void selection_free(Selection *selection)
{
    if (selection == NULL)
        return;
    for (guint i = 0; i < selection->axes->len; i++)
        g_array_unref(g_array_index(selection->axes, Axis, i).ranges);
    g_array_unref(selection->axes);
    g_ptr_array_unref(selection->encoded);
    g_free(selection);
}

bool selection_is_all(const Selection *selection)
{
    return selection->axes->len == 0;
}

bool selection_matches(const Selection *selection, const Slice *values, bool negated)
{
    for (guint i = 0; i < selection->axes->len; i++) {
        const Axis *axis = &g_array_index(selection->axes, Axis, i);
        Point point = point_of(axis->field, values[axis->index]);
        if (negated && axis->key_figure)
            point.number = -point.number;
        if (!axis_meets(axis, &point, &point))
            return false;
    }
    return true;
}

static bool axes_meet(const Axis *a, const Axis *b)
{
    for (guint i = 0; i < a->ranges->len; i++) {
        const Range *range = &g_array_index(a->ranges, Range, i);
        if (axis_meets(b, &range->low, &range->high))
            return true;
    }
    return false;
}

bool selection_overlaps(const Selection *a, const Selection *b)
{
    for (guint i = 0; i < a->axes->len; i++) {
        const Axis *axis = &g_array_index(a->axes, Axis, i);
        const Axis *other = axis_find(b, axis->index);
        if (other != NULL && !axes_meet(axis, other))
            return false;
    }
    return true;
}
