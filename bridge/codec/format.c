#include "codec/format.h"

#include "codec/container.h"
#include "codec/field.h"
#include "codec/row.h"

const char *const format_names[] = {[FORMAT_JSONL] = "jsonl",
                                    [FORMAT_CSV] = "csv",
                                    [FORMAT_AVRO] = "avro",
                                    [FORMAT_AVRO_CONFLUENT] = "avro-confluent",
                                    NULL};

void format_put_header(const RowFormat *format, Buffer *out)
{
    if (format->format == FORMAT_AVRO)
        container_put_header(out, structure_text(format->structure));
    if (format->format != FORMAT_CSV)
        return;
    if (format->spreadsheet)
        buffer_append_text(out, "\xef\xbb\xbf");
    for (size_t i = 0, count = structure_field_count(format->structure); i < count; i++) {
        buffer_append_text(out, structure_field_name(format->structure, i));
        buffer_append_byte(out, i + 1 < count ? ',' : '\n');
    }
}

/* An enum's symbols are Avro names, so they need no care. */
static bool is_free_text(const ValueType *type)
{
    return type->meaning == MEANING_PLAIN &&
           (type->form == FORM_STRING || type->form == FORM_BYTES || type->form == FORM_FIXED);
}

static bool starts_formula(Slice text)
{
    const char *end = (const char *)text.data + text.size;
    for (const char *at = (const char *)text.data; at < end; at = g_utf8_next_char(at)) {
        if (*at != '\0' && strchr("=+-@\t\r", *at) != NULL)
            return true;
        if (!g_unichar_isspace(g_utf8_get_char(at)))
            break;
    }
    return false;
}

/* A lone \. ends PostgreSQL's COPY. Spreadsheets may also split cells at semicolons and tabs. */
static bool needs_quotes(Slice text, bool spreadsheet)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == ',' || byte == '"' || byte == '\n' || byte == '\r' ||
            (spreadsheet && (byte == ';' || byte == '\t')))
            return true;
    }
    return text.size == 0 || slice_equal(text, slice_of_text("\\."));
}

/* Rewrites the text from `start` to the buffer's end, backwards, since it only grows. */
static void protect_text(Buffer *out, size_t start, bool spreadsheet)
{
    Slice text = slice_of(out->data + start, out->size - start);
    bool marked = spreadsheet && starts_formula(text);
    bool quoted = needs_quotes(text, spreadsheet);
    if (!marked && !quoted)
        return;
    size_t more = marked + 2 * quoted;
    for (size_t i = 0; i < text.size; i++)
        more += text.data[i] == '"';
    uint8_t *from = buffer_reserve(out, more);
    uint8_t *to = from + more;
    out->size += more;
    if (quoted)
        *--to = '"';
    while (from > out->data + start) {
        if ((*--to = *--from) == '"')
            *--to = '"';
    }
    if (marked)
        *--to = '\'';
    if (quoted)
        *--to = '"';
}

static void put_csv(const RowFormat *format, const Slice *values, Buffer *out)
{
    const Structure *structure = format->structure;
    const Field *fields = structure_fields(structure);
    for (size_t i = 0, count = structure_field_count(structure); i < count; i++) {
        if (i > 0)
            buffer_append_byte(out, ',');
        size_t start = out->size;
        row_value_put_text(structure, i, values[i], out);
        if (is_free_text(&fields[i].type) && (out->size > start || !row_value_null(structure, i, values[i])))
            protect_text(out, start, format->spreadsheet);
    }
}

void format_put_row(const RowFormat *format, const Slice *values, Buffer *out)
{
    buffer_reserve(out, 0); /* so that even an empty row is not an absent one */
    if (format->format == FORMAT_JSONL) {
        buffer_append_byte(out, '{');
        row_put_json_members(format->structure, values, out);
        buffer_append_byte(out, '}');
    } else if (format->format == FORMAT_CSV) {
        put_csv(format, values, out);
    } else {
        buffer_append_all(out, values, structure_field_count(format->structure));
    }
}
