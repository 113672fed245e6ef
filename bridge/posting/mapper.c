#include "posting/mapper.h"

#include "codec/field_error.h"
#include "codec/value.h"

/* A row must leave room for the added fields, its document's name among them. */
#define ROW_ROOM_BYTES (ROW_BYTES_MAX - 2 * KIB)

typedef struct {
    const Path *path;
    const Token *token;
} Found;

struct Mapper {
    Members members;
    Slice *names;
    const Token **in_document;
    const Token **in_row;
    const Token **in_last_row;
    int64_t index; /* of the row; 0 if there is none */
    GArray *found; /* of Found: what paths lead to in the document, so that not each row searches it */
    int64_t bytes_left;
    Buffer text;
    Buffer value;
};

Mapper *mapper_new(const GPtrArray *names, const char *path, Strangers *strangers)
{
    Mapper *mapper = g_new(Mapper, 1);
    *mapper = (Mapper){.names = g_new(Slice, names->len),
                       .in_document = g_new0(const Token *, names->len),
                       .in_row = g_new0(const Token *, names->len),
                       .in_last_row = g_new0(const Token *, names->len),
                       .found = g_array_new(false, false, sizeof(Found))};
    for (guint i = 0; i < names->len; i++)
        mapper->names[i] = slice_of_text(names->pdata[i]);
    mapper->members = (Members){mapper->names, names->len, path, strangers};
    return mapper;
}

void mapper_free(Mapper *mapper)
{
    g_free(mapper->names);
    g_free((void *)mapper->in_document);
    g_free((void *)mapper->in_row);
    g_free((void *)mapper->in_last_row);
    g_array_unref(mapper->found);
    buffer_release(&mapper->text);
    buffer_release(&mapper->value);
    g_free(mapper);
}

bool mapper_enter_document(Mapper *mapper, const Token *object, Error **error)
{
    mapper->index = 0;
    mapper->bytes_left = MAPPED_BYTES_MAX;
    if (mapper->found->len > 0)
        g_array_set_size(mapper->found, 0);
    return members_match(&mapper->members, object, mapper->in_document, error);
}

bool mapper_enter_row(Mapper *mapper, const Token *object, int64_t index, Error **error)
{
    const Token **spare = mapper->in_last_row;
    mapper->in_last_row = mapper->in_row;
    mapper->in_row = spare;
    mapper->index = index;
    return members_match(&mapper->members, object, mapper->in_row, error);
}

void mapper_leave_row(Mapper *mapper)
{
    mapper->index = 0;
}

static const Token *element_at(const Token *array, const char *step)
{
    guint64 left = 0;
    if (!g_ascii_string_to_unsigned(step, 10, 0, array->size, &left, NULL))
        return NULL;
    for (const Token *element = array + 1; element < token_next(array); element = token_next(element)) {
        if (left-- == 0)
            return element;
    }
    return NULL;
}

/* What lies within a null is null. */
static inline const Token *descend(const Token *token, const Path *path)
{
    for (char **step = path->steps + 1; *step != NULL && !token_is_absent(token); step++)
        token = token->kind == TOKEN_ARRAY ? element_at(token, *step) : token_member(token, *step);
    return token;
}

static const Token *descend_document(const Mapper *mapper, const Path *path)
{
    if (mapper->index == 0 || path->steps[1] == NULL)
        return descend(mapper->in_document[path->slot], path);
    for (guint i = 0; i < mapper->found->len; i++) {
        if (g_array_index(mapper->found, Found, i).path == path)
            return g_array_index(mapper->found, Found, i).token;
    }
    Found found = {path, descend(mapper->in_document[path->slot], path)};
    g_array_append_val(mapper->found, found);
    return found.token;
}

const Token *mapper_find(const Mapper *mapper, const Path *path)
{
    for (; path != NULL; path = path->otherwise) {
        const Token *in_row = mapper->index > 0 ? descend(mapper->in_row[path->slot], path) : NULL;
        if (in_row != NULL && path->start != START_DOCUMENT)
            return in_row;
        if (mapper->index > 0 && path->start == START_ROW_ONLY)
            continue;
        const Token *in_document = descend_document(mapper, path);
        if (in_document != NULL || in_row != NULL)
            return in_document ? in_document : in_row;
    }
    return NULL;
}

static inline bool is_plain(const Path *path)
{
    return path->is_name && path->otherwise == NULL;
}

static inline const Token *find_name(const Mapper *mapper, size_t slot)
{
    return mapper->index > 0 && mapper->in_row[slot] != NULL ? mapper->in_row[slot]
                                                             : mapper->in_document[slot];
}

/* A numeral may be long though its value is short, so the size of the rows does not bound the reading. */
static inline bool find_value(Mapper *mapper, const MapperOptions *options, const Path *path,
                              const Field *field, const Token **token, Error **error)
{
    if (options->find != NULL)
        return options->find(options->context, path, field, token, error);
    *token = is_plain(path) ? find_name(mapper, path->slot) : mapper_find(mapper, path);
    mapper->bytes_left -= *token ? (*token)->size : 0;
    return G_LIKELY(mapper->bytes_left >= 0) ||
           error_raise(error, ERROR_FAILED, "too_large",
                       "the rows read more than {limit} bytes of the document",
                       fact_number("limit", MAPPED_BYTES_MAX));
}

static bool put_missing(const Field *field, const Path *path, Buffer *out, Error **error)
{
    if (field->default_value.data != NULL) {
        buffer_append(out, field->default_value);
        return true;
    }
    bool own = slice_equal(field->name, slice_of_text(path->text));
    return error_raise(error, ERROR_FAILED, "value_missing",
                       own ? "is missing, and the field has no default"
                           : "{path} is missing, and the field has no default",
                       fact_text("path", path->text));
}

G_GNUC_NO_INLINE static bool put_product(Mapper *mapper, const MapperOptions *options, const Field *field,
                                         const FieldSource *source, bool round, Buffer *out, Error **error)
{
    Product product = PRODUCT_ONE;
    for (guint i = 0; i < source->paths->len; i++) {
        const Path *path = source->paths->pdata[i];
        const Token number = {(const uint8_t *)path->text, (uint32_t)strlen(path->text),
                              .kind = TOKEN_NUMBER};
        const Token *factor = &number;
        if (path->steps != NULL && !find_value(mapper, options, path, NULL, &factor, error))
            return error_prefix(error, "%s", path->text);
        if (factor == NULL)
            return put_missing(field, path, out, error);
        if (factor->kind == TOKEN_NULL)
            return value_put_null(field, out, error) || error_prefix(error, "%s", path->text);
        DecimalResult result =
            factor->kind < TOKEN_ARRAY ? product_multiply(&product, token_text(factor)) : DECIMAL_MALFORMED;
        if (result == DECIMAL_MALFORMED) {
            token_unexpected(factor, "a number", error);
            return error_prefix(error, "%s", path->text);
        }
        if (result != DECIMAL_OK)
            return error_raise(error, ERROR_FAILED, "too_many_digits",
                               "the product has more than {limit} digits",
                               fact_number("limit", DECIMAL_DIGITS_MAX));
    }
    mapper->text.size = 0;
    decimal_put_text(product.unscaled, product.scale, &mapper->text);
    return value_from_token(field,
                            &(Token){mapper->text.data, (uint32_t)mapper->text.size, .kind = TOKEN_NUMBER},
                            round, out, error);
}

static bool put_value(Mapper *mapper, const Datasource *datasource, size_t index,
                      const MapperOptions *options, Buffer *out, Error **error)
{
    const Field *field = &structure_fields(datasource->structure)[index];
    const FieldSource *source = &datasource->mapping->fields[index];
    bool round = datasource->round.count > 0 && field_list_has(&datasource->round, index);
    if (source->kind == SOURCE_PRODUCT)
        return put_product(mapper, options, field, source, round, out, error);
    if (source->kind == SOURCE_INDEX) {
        mapper->text.size = 0;
        decimal_put_text(mapper->index, 0, &mapper->text);
        return value_from_text(field, buffer_slice(&mapper->text), false, out, error);
    }
    const Token *token;
    if (!find_value(mapper, options, source->paths->pdata[0], field, &token, error))
        return false;
    if (token == NULL)
        return put_missing(field, source->paths->pdata[0], out, error);
    if (options->unavailable == NULL || token->kind != TOKEN_STRING ||
        !slice_equal(token_text(token), slice_of_text(UNAVAILABLE_VALUE)))
        return value_from_token(field, token, round, out, error);
    value_put_blank(field, out);
    buffer_append(options->unavailable, slice_of(field->name.data, field->name.size + 1));
    return true;
}

static bool sign_holds(const Mapper *mapper, const Sign *sign)
{
    const Token *token = mapper_find(mapper, sign->path);
    for (guint i = 0; !token_is_absent(token) && token->kind < TOKEN_ARRAY && i < sign->values->len; i++) {
        if (slice_equal(token_text(token), slice_of_text(sign->values->pdata[i])))
            return true;
    }
    return false;
}

static bool is_negated(const Mapper *mapper, const GPtrArray *signs)
{
    for (guint i = 0; i < signs->len; i++) {
        if (!sign_holds(mapper, signs->pdata[i]))
            return false;
    }
    return signs->len > 0;
}

static bool negate_last(Mapper *mapper, const Field *field, size_t start, Buffer *out, Error **error)
{
    Slice value = slice_of(out->data + start, out->size - start);
    if (!value_negatable(field, value, error))
        return false;
    mapper->value.size = 0;
    value_put_negated(field, value, &mapper->value);
    out->size = start;
    buffer_append(out, buffer_slice(&mapper->value));
    return true;
}

/* One that could not be negated could never be changed or reversed either. */
static bool check_figures(const Datasource *datasource, const Slice *values, Error **error)
{
    const Field *fields = structure_fields(datasource->structure);
    for (size_t i = 0; i < datasource->key_figures.count; i++) {
        size_t figure = datasource->key_figures.at[i];
        if (!value_negatable(&fields[figure], values[figure], error))
            return error_in_field(error, fields[figure].name);
    }
    return true;
}

/* Whether this row and the last both leave the field to the document. */
static inline bool repeats(const Mapper *mapper, const FieldSource *source)
{
    const Path *path = source->kind == SOURCE_PATH ? source->paths->pdata[0] : NULL;
    return path != NULL && is_plain(path) && mapper->in_row[path->slot] == NULL &&
           mapper->in_last_row[path->slot] == NULL;
}

bool mapper_put_row(Mapper *mapper, const Datasource *datasource, MapperOptions options, Slice *values,
                    Buffer *out, Error **error)
{
    const Field *fields = structure_fields(datasource->structure);
    size_t count = datasource->mapping->field_count, row_start = out->size;
    bool negated = is_negated(mapper, datasource->mapping->signs);
    bool copies = options.follows && datasource->mapping->signs->len == 0;
    size_t last_at = copies ? (size_t)(values[0].data - out->data) : 0;
    buffer_reserve(out, 0);
    for (size_t i = 0; i < count; i++) {
        size_t start = out->size, last_size = copies ? values[i].size : 0;
        if (copies && repeats(mapper, &datasource->mapping->fields[i])) {
            buffer_reserve(out, last_size);
            buffer_append(out, slice_of(out->data + last_at, last_size));
        } else if (options.only != NULL && !field_list_has(options.only, i)) {
            value_put_blank(&fields[i], out);
        } else if (!put_value(mapper, datasource, i, &options, out, error) ||
                   (negated && field_list_has(&datasource->key_figures, i) &&
                    !negate_last(mapper, &fields[i], start, out, error))) {
            return error_in_field(error, fields[i].name);
        }
        last_at += last_size;
        values[i].size = out->size - start;
        if (G_UNLIKELY(out->size - row_start > ROW_ROOM_BYTES))
            return error_raise(error, ERROR_FAILED, "too_large",
                               "{field}: makes the row take more than {limit} bytes",
                               fact_slice("field", fields[i].name), fact_number("limit", ROW_ROOM_BYTES));
    }
    const uint8_t *at = out->data + row_start;
    for (size_t i = 0; i < count; at += values[i++].size)
        values[i].data = at;
    return check_figures(datasource, values, error);
}
