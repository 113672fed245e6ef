#include "source/row_builder.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/progress.h"
#include "codec/text.h"
#include "codec/value.h"
#include "source/dates.h"
#include "source/lines.h"
#include "source/numerals.h"
#include "source/totals.h"

#define NO_VALUE SIZE_MAX

enum {
    IGNORED_NAMES_SHOWN = 10,
    PACKED_DATE_DIGITS = 8,
};

struct RowBuilder {
    const Datasource *datasource;
    const Field *fields;
    size_t count;
    const char *file;
    RowSink *sink;
    Numerals numerals;
    Dates dates;
    Totals totals;
    GPtrArray *ignored; /* the first names that mean no field */
    Progress progress;
    int64_t line;
    Buffer plain;   /* one value's text, rewritten */
    Buffer encoded; /* the row's values */
    size_t *starts; /* of each field's value in `encoded`, or NO_VALUE */
    Slice *values;
};

/* `choice` becomes 1 or 2, or stays 0 if there is no `value`. */
static bool choose(const char *option, const char *value, const char *one, const char *two, int *choice,
                   Error **error)
{
    if (value == NULL)
        return true;
    if (strcmp(value, one) != 0 && strcmp(value, two) != 0)
        return error_raise(error, ERROR_USAGE, "invalid_option",
                           "--{option} takes {one} or {other}, not '{value}'", fact_text("option", option),
                           fact_text("one", one), fact_text("other", two), fact_text("value", value));
    *choice = strcmp(value, one) == 0 ? 1 : 2;
    return true;
}

RowBuilder *row_builder_new(const Datasource *datasource, const char *file, const RowFileOptions *options,
                            RowSink *sink, Error **error)
{
    static const char marks[] = {0, '.', ','};
    static const DateOrder orders[] = {DATE_ORDER_UNKNOWN, DATE_ORDER_DMY, DATE_ORDER_MDY};
    int mark = 0, order = 0;
    if (!choose("decimal", options->decimal, "point", "comma", &mark, error) ||
        !choose("date-order", options->date_order, "dmy", "mdy", &order, error))
        return NULL;
    size_t count = structure_field_count(datasource->structure);
    RowBuilder *builder = g_new(RowBuilder, 1);
    *builder = (RowBuilder){
        .datasource = datasource,
        .fields = structure_fields(datasource->structure),
        .count = count,
        .file = file,
        .sink = sink,
        .numerals = {.given = marks[mark], .usual = '.', .trusted = true},
        .dates = {.given = orders[order]},
        .totals = {datasource, g_new0(double, count)},
        .ignored = g_ptr_array_new_null_terminated(0, g_free, TRUE),
        .progress = progress_begin("rows read", 0),
        .starts = g_new(size_t, count),
        .values = g_new(Slice, count),
    };
    buffer_reserve(&builder->encoded, 0);
    return builder;
}

void row_builder_free(RowBuilder *builder)
{
    progress_end(&builder->progress);
    error_free(builder->numerals.doubt);
    g_ptr_array_unref(builder->ignored);
    buffer_release(&builder->plain);
    buffer_release(&builder->encoded);
    g_free(builder->totals.sums);
    g_free(builder->starts);
    g_free(builder->values);
    g_free(builder);
}

void row_builder_set_delimiter(RowBuilder *builder, char delimiter)
{
    builder->numerals.usual = delimiter == ';' ? ',' : '.';
    builder->numerals.trusted = delimiter == ',';
}

/* "Stock Code" resembles stock_code. */
static bool resembles(Slice name, Slice field)
{
    if (name.size != field.size)
        return false;
    for (size_t i = 0; i < name.size; i++) {
        uint8_t byte = name.data[i] == ' ' || name.data[i] == '-' ? '_' : name.data[i];
        if (g_ascii_tolower((char)byte) != g_ascii_tolower((char)field.data[i]))
            return false;
    }
    return true;
}

int row_builder_find(const RowBuilder *builder, Slice name)
{
    name = line_trim(text_without_bom(name));
    int found = -1;
    for (size_t i = 0; i < builder->count; i++) {
        if (slice_equal(name, builder->fields[i].name))
            return (int)i;
        if (found < 0 && resembles(name, builder->fields[i].name))
            found = (int)i;
    }
    return found;
}

void row_builder_ignore(RowBuilder *builder, Slice name)
{
    name = line_trim(name);
    if (name.size == 0 || name.data[0] == '_' || builder->ignored->len == IGNORED_NAMES_SHOWN)
        return;
    g_autofree char *excerpt = text_excerpt(name);
    if (!g_ptr_array_find_with_equal_func(builder->ignored, excerpt, g_str_equal, NULL))
        g_ptr_array_add(builder->ignored, g_steal_pointer(&excerpt));
}

void row_builder_begin(RowBuilder *builder, int64_t line)
{
    builder->line = line;
    builder->encoded.size = 0;
    for (size_t i = 0; i < builder->count; i++)
        builder->starts[i] = NO_VALUE;
}

static bool locate(const RowBuilder *builder, size_t field, Error **error)
{
    return error_prefix(error, "%s:%" PRId64 ": %.*s", builder->file, builder->line,
                        SLICE_ARGS(builder->fields[field].name));
}

static bool is_text(const ValueType *type)
{
    return type->meaning == MEANING_PLAIN &&
           (type->form == FORM_STRING || type->form == FORM_BYTES || type->form == FORM_FIXED);
}

static bool is_moment(const ValueType *type)
{
    return type->meaning == MEANING_DATE || type->meaning == MEANING_TIME ||
           type->meaning == MEANING_TIMESTAMP;
}

static bool is_number(const ValueType *type)
{
    bool numeric = type->form == FORM_INT || type->form == FORM_LONG || type->form == FORM_FLOAT ||
                   type->form == FORM_DOUBLE;
    return type->meaning == MEANING_DECIMAL || (type->meaning == MEANING_PLAIN && numeric);
}

static Slice plain_boolean(Slice text)
{
    static const char *const spellings[][2] = {
        {"true", "true"}, {"false", "false"}, {"1", "true"},   {"0", "false"},  {"x", "true"},
        {"t", "true"},    {"f", "false"},     {"yes", "true"}, {"no", "false"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (resembles(text, slice_of_text(spellings[i][0])))
            return slice_of_text(spellings[i][1]);
    }
    return text;
}

static bool make_plain(RowBuilder *builder, size_t field, Slice *text, Error **error)
{
    const ValueType *type = &builder->fields[field].type;
    if (is_moment(type))
        return dates_read(&builder->dates, type->meaning, text, &builder->plain, error);
    if (type->form == FORM_BOOLEAN)
        *text = plain_boolean(*text);
    if (is_number(type) && !numerals_read(&builder->numerals, type, text, &builder->plain, error))
        return false;
    if (builder->numerals.new_doubt)
        locate(builder, field, &builder->numerals.doubt);
    builder->numerals.new_doubt = false;
    return true;
}

/* `written` is what stood for nothing: blanks, or a date of zeros. */
static bool encode_nothing(const Field *field, Slice written, Buffer *out, Error **error)
{
    if (value_put_null(field, out, NULL))
        return true;
    if (is_text(&field->type))
        return value_from_text(field, slice_of_text(""), false, out, error);
    if (field->type.form == FORM_BOOLEAN)
        return value_from_text(field, slice_of_text("false"), false, out, error);
    if (written.size == 0)
        return error_raise(error, ERROR_FAILED, "null_value", "is empty, but the field is not nullable");
    g_autofree char *excerpt = text_excerpt(written);
    return error_raise(error, ERROR_FAILED, "null_value",
                       "\"{value}\" is no date, but the field is not nullable", fact_text("value", excerpt));
}

static bool encode_text(RowBuilder *builder, size_t field, Slice text, Error **error)
{
    const Field *plan = &builder->fields[field];
    if (!text_valid(text)) {
        error_raise(error, ERROR_FAILED, "invalid_utf8", "is not UTF-8");
        return error_hint(error, INPUT_ENCODING_HINT);
    }
    if (is_text(&plan->type) && text.data != NULL)
        return value_from_text(plan, text, false, &builder->encoded, error);
    Slice written = line_trim(text), plain = written;
    if (plain.size > 0 && !make_plain(builder, field, &plain, error))
        return false;
    if (plain.size == 0)
        return encode_nothing(plan, written, &builder->encoded, error);
    return value_from_text(plan, plain, field_list_has(&builder->datasource->round, field), &builder->encoded,
                           error);
}

/* As a count of days, a number of eight digits would lie beyond the year 9999. */
static bool encode_token(RowBuilder *builder, size_t field, const Token *token, Error **error)
{
    const Field *plan = &builder->fields[field];
    bool packed_date = plan->type.meaning == MEANING_DATE && token->size == PACKED_DATE_DIGITS;
    if (token->kind == TOKEN_STRING ||
        (token->kind == TOKEN_NUMBER && (packed_date || plan->type.form == FORM_BOOLEAN)))
        return encode_text(builder, field, token_text(token), error);
    return value_from_token(plan, token, field_list_has(&builder->datasource->round, field),
                            &builder->encoded, error);
}

/* Gives the field what was encoded since `start`. */
static bool claim(RowBuilder *builder, size_t field, size_t start, Error **error)
{
    if (builder->starts[field] != NO_VALUE)
        return error_raise(error, ERROR_FAILED, "given_twice", "is given twice");
    builder->starts[field] = start;
    builder->values[field].size = builder->encoded.size - start;
    return true;
}

bool row_builder_add_text(RowBuilder *builder, int field, Slice text, Error **error)
{
    size_t start = builder->encoded.size;
    return (encode_text(builder, field, text, error) && claim(builder, field, start, error)) ||
           locate(builder, field, error);
}

bool row_builder_add_token(RowBuilder *builder, int field, const Token *token, Error **error)
{
    size_t start = builder->encoded.size;
    return (encode_token(builder, field, token, error) && claim(builder, field, start, error)) ||
           locate(builder, field, error);
}

bool row_builder_put(RowBuilder *builder, Error **error)
{
    size_t row_bytes = 0;
    for (size_t i = 0; i < builder->count; row_bytes += builder->values[i++].size) {
        if (builder->starts[i] != NO_VALUE) {
            builder->values[i].data = builder->encoded.data + builder->starts[i];
        } else if (builder->fields[i].default_value.data != NULL) {
            builder->values[i] = builder->fields[i].default_value;
        } else {
            error_raise(error, ERROR_FAILED, "value_missing", "is missing, and the field has no default");
            return locate(builder, i, error);
        }
    }
    if (row_bytes > ROW_BYTES_MAX)
        return error_raise(error, ERROR_FAILED, "row_too_large",
                           "{path}:{line}: the row is larger than {limit} bytes",
                           fact_text("path", builder->file), fact_number("line", builder->line),
                           fact_number("limit", ROW_BYTES_MAX));
    progress_update(&builder->progress, builder->sink->rows);
    builder->sink->place = builder->line;
    return (totals_take(&builder->totals, builder->values, error) &&
            row_sink_put(builder->sink, builder->values, error)) ||
           error_prefix(error, "%s:%" PRId64, builder->file, builder->line);
}

bool row_builder_finish(RowBuilder *builder, Error **error)
{
    progress_end(&builder->progress);
    if (builder->ignored->len > 0) {
        g_autofree char *names = g_strjoinv(", ", (char **)builder->ignored->pdata);
        log_warning("%s: columns that %s lacks are ignored: %s%s", builder->file, builder->datasource->name,
                    names, builder->ignored->len == IGNORED_NAMES_SHOWN ? ", and perhaps more" : "");
    }
    return numerals_finish(&builder->numerals, error);
}
