#include "codec/avro_tokenizer.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/row.h"
#include "codec/scan.h"
#include "codec/text.h"
#include "codec/value.h"

typedef struct {
    Buffer *tokens;
    Buffer *texts;
    Cursor cursor;
    int64_t values_left;
    int64_t text_left;
    GString *path; /* to the damage; it grows on the way out */
    Error **error;
} Walk;

static size_t token_count(const Walk *walk)
{
    return walk->tokens->size / sizeof(Token);
}

static inline Token *add(Walk *walk, TokenKind kind, Slice text)
{
    Token *token = (Token *)buffer_reserve(walk->tokens, sizeof(Token));
    *token = (Token){text.data, (uint32_t)text.size, .kind = kind};
    walk->tokens->size += sizeof(Token);
    walk->text_left -= (int64_t)text.size;
    return token;
}

/* The buffer of texts may still move, so these tokens get their addresses at the end. */
static Token *add_written(Walk *walk, TokenKind kind, size_t start)
{
    return add(walk, kind, slice_of(NULL, walk->texts->size - start));
}

static bool refuse_broken(const Walk *walk)
{
    return error_raise(walk->error, ERROR_FAILED, "malformed_avro", "the data is cut short or malformed");
}

/* The count may be beyond a signed number. */
static bool refuse_count(const Walk *walk, uint64_t count)
{
    g_autofree char *digits = g_strdup_printf("%" PRIu64, count);
    return error_raise(walk->error, ERROR_FAILED, "too_large",
                       "a block's count is {count}, more than {limit}", fact_text("count", digits),
                       fact_number("limit", AVRO_VALUES_MAX));
}

G_GNUC_PRINTF(2, 3) static bool blame(Walk *walk, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *step = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    walk->path = g_string_prepend(walk->path ? walk->path : g_string_new(NULL), step);
    return false;
}

static bool blame_member(Walk *walk, Slice name)
{
    g_autofree char *excerpt = text_excerpt(name);
    return blame(walk, ".%s", excerpt);
}

static bool read_string(Walk *walk, Slice *text)
{
    static const ValueType string = {.form = FORM_STRING};
    Cursor value = walk->cursor;
    if (!scan_content(&string, &walk->cursor, walk->error))
        return false;
    *text = cursor_bytes(&value);
    add(walk, TOKEN_STRING, *text)->written = WRITTEN_AS_STRING;
    return true;
}

/* MySQL's times may lie outside the day. Those are given as their integers. */
static bool read_time(Walk *walk, const ValueType *type)
{
    Cursor value = walk->cursor;
    int64_t units = cursor_long(&walk->cursor);
    size_t start = walk->texts->size;
    bool in_day = units >= type->least && units <= type->most;
    if (in_day)
        row_put_content(type, &value, walk->texts);
    else
        decimal_put_text(units, 0, walk->texts);
    add_written(walk, in_day ? TOKEN_STRING : TOKEN_NUMBER, start);
    return !walk->cursor.broken || refuse_broken(walk);
}

static bool read_scalar(Walk *walk, const Plan *plan)
{
    const ValueType *type = &plan->type;
    if (type->form == FORM_STRING)
        return read_string(walk, &(Slice){0});
    if (type->meaning == MEANING_TIME)
        return read_time(walk, type);
    Cursor value = walk->cursor;
    if (!scan_content(type, &walk->cursor, walk->error))
        return false;
    value.end = walk->cursor.at;
    size_t start = walk->texts->size;
    if (type->form == FORM_NULL) {
        add(walk, TOKEN_NULL, slice_of_text("null"));
    } else if (type->form == FORM_ENUM) {
        add(walk, TOKEN_STRING, type->symbols[cursor_long(&value)])->written = WRITTEN_AS_SYMBOL;
    } else if (plan->kind == PLAN_DECIMAL) {
        if (!decimal_put_wide_text(value_take_bytes(type, &value), type->decimal.scale, walk->texts))
            return error_raise(walk->error, ERROR_FAILED, "not_a_decimal",
                               "the bytes are not a decimal of at most {limit} digits",
                               fact_number("limit", WRITTEN_DIGITS_MAX));
        add_written(walk, TOKEN_NUMBER, start);
    } else if (type->meaning == MEANING_PLAIN && (type->form == FORM_BYTES || type->form == FORM_FIXED)) {
        row_put_content(type, &value, walk->texts);
        add_written(walk, TOKEN_STRING, start)->written = WRITTEN_AS_BYTES;
    } else {
        TokenKind kind = row_content_quoted(type, value) ? TOKEN_STRING : TOKEN_NUMBER;
        row_put_content(type, &value, walk->texts);
        add_written(walk, type->form == FORM_BOOLEAN ? TOKEN_BOOLEAN : kind, start);
    }
    return true;
}

// NOLINTBEGIN(misc-no-recursion): NESTING_MAX bounds it

static bool read_value(Walk *walk, const Plan *plan, int depth);

static bool read_fields(Walk *walk, const Plan *plan, int depth)
{
    for (size_t i = 0; i < plan->count; i++) {
        add(walk, TOKEN_STRING, plan->names[i]);
        if (!read_value(walk, plan->parts[i], depth))
            return blame_member(walk, plan->names[i]);
    }
    return true;
}

static bool read_item(Walk *walk, const Plan *plan, int64_t index, int depth)
{
    Slice name = {0};
    if (plan->kind == PLAN_MAP && !read_string(walk, &name))
        return false;
    if (read_value(walk, plan->parts[0], depth))
        return true;
    if (plan->kind == PLAN_ARRAY)
        return blame(walk, "[%" PRId64 "]", index);
    return blame_member(walk, name);
}

/* They come in blocks. A negative count is followed by the block's size in bytes. */
static bool read_items(Walk *walk, const Plan *plan, int depth)
{
    Cursor *cursor = &walk->cursor;
    for (int64_t index = 0, count; (count = cursor_long(cursor)) != 0;) {
        int64_t size = count < 0 ? cursor_long(cursor) : 0;
        uint64_t left = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
        const uint8_t *start = cursor->at;
        if (left > AVRO_VALUES_MAX)
            return refuse_count(walk, left);
        for (; left > 0; left--, index++)
            if (!read_item(walk, plan, index, depth))
                return false;
        if (count < 0 && size != cursor->at - start)
            return error_raise(walk->error, ERROR_FAILED, "malformed_avro",
                               "a block's size is not that of its items");
    }
    return !cursor->broken || refuse_broken(walk);
}

static bool read_value(Walk *walk, const Plan *plan, int depth)
{
    while (plan->kind == PLAN_UNION) {
        int64_t branch = cursor_long(&walk->cursor);
        if (G_UNLIKELY(walk->cursor.broken))
            return refuse_broken(walk);
        if (G_UNLIKELY((uint64_t)branch >= plan->count))
            return error_raise(walk->error, ERROR_FAILED, "malformed_avro",
                               "the union has no branch {branch}", fact_number("branch", branch));
        plan = plan->parts[branch];
    }
    /* A null or an empty record takes no bytes, so the size of the data does not bound their number. */
    if (G_UNLIKELY(walk->values_left-- == 0))
        return error_raise(walk->error, ERROR_FAILED, "too_large", "the data has more than {limit} values",
                           fact_number("limit", AVRO_VALUES_MAX));
    /* Nor does it bound their text, since names and symbols come from the schema. */
    if (G_UNLIKELY(walk->text_left < 0))
        return error_raise(walk->error, ERROR_FAILED, "too_large",
                           "the data takes more than {limit} bytes as text",
                           fact_number("limit", AVRO_TEXT_BYTES_MAX));
    if (plan->kind == PLAN_SCALAR || plan->kind == PLAN_DECIMAL)
        return read_scalar(walk, plan);
    if (G_UNLIKELY(depth == NESTING_MAX))
        return error_raise(walk->error, ERROR_FAILED, "too_large",
                           "the data nests deeper than {limit} levels", fact_number("limit", NESTING_MAX));
    add(walk, plan->kind == PLAN_ARRAY ? TOKEN_ARRAY : TOKEN_OBJECT, slice_of_text(""));
    size_t first = token_count(walk);
    if (!(plan->kind == PLAN_RECORD ? read_fields(walk, plan, depth + 1) : read_items(walk, plan, depth + 1)))
        return false;
    ((Token *)walk->tokens->data)[first - 1].size = (uint32_t)(token_count(walk) - first);
    return true;
}

// NOLINTEND(misc-no-recursion)

/* The path is like items[0].price. */
static void blame_path(const char *path, Error **error)
{
    const char *dot = strrchr(path, '.');
    error_prefix(error, "%s", path);
    error_add_fact(error, fact_text("path", path));
    if (!g_str_has_suffix(path, "]"))
        error_add_fact(error, fact_text("field", dot ? dot + 1 : path));
}

const Token *avro_tokenize(AvroTokenizer *tokenizer, const Plan *plan, Slice data, Error **error)
{
    if (tokenizer->tokens.capacity + tokenizer->texts.capacity > SCRATCH_BYTES_MAX)
        avro_tokenizer_release(tokenizer);
    tokenizer->tokens.size = tokenizer->texts.size = 0;
    Walk walk = {&tokenizer->tokens,
                 &tokenizer->texts,
                 cursor_of(data),
                 AVRO_VALUES_MAX,
                 AVRO_TEXT_BYTES_MAX,
                 NULL,
                 error};
    if (!read_value(&walk, plan, 0)) {
        g_autoptr(GString) path = walk.path;
        if (path != NULL)
            blame_path(path->str + (path->str[0] == '.'), error);
        return NULL;
    }
    if (!scan_end(&walk.cursor, error))
        return NULL;
    buffer_reserve(walk.texts, 0);
    const uint8_t *text = walk.texts->data;
    Token *tokens = (Token *)walk.tokens->data;
    for (Token *token = tokens, *end = tokens + token_count(&walk); token < end; token++) {
        if (token->text == NULL) {
            token->text = text;
            text += token->size;
        }
    }
    return tokens;
}

void avro_tokenizer_release(AvroTokenizer *tokenizer)
{
    buffer_release(&tokenizer->tokens);
    buffer_release(&tokenizer->texts);
}
