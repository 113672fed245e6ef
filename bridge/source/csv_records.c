#include "source/csv_records.h"

#include <csv.h>
#include <inttypes.h>

#include "base/limits.h"
#include "source/lines.h"

#define PARSER_OPTIONS (CSV_REPALL_NL | CSV_EMPTY_IS_NULL | CSV_STRICT | CSV_STRICT_FINI)
#define PARSER_BLOCK_BYTES (64 * KIB)
#define QUOTE_HINT "a cell that starts with a quote must end with one, and quotes inside it are doubled"

typedef struct {
    struct csv_parser parser;
    CsvVisit visit;
    void *context;
    const char *file;
    Buffer text;  /* of the record's cells so far */
    Buffer cells; /* their Slices, which point into `text` once the record is whole */
    int64_t line;
    bool after_return;
    Error *failure; /* libcsv cannot be stopped, so what follows it in the same piece is dropped */
} CsvReader;

static void reader_release(CsvReader *reader)
{
    csv_free(&reader->parser);
    buffer_release(&reader->text);
    buffer_release(&reader->cells);
    error_free(reader->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvReader, reader_release)

static void locate(CsvReader *reader)
{
    error_prefix(&reader->failure, "%s:%" PRId64, reader->file, reader->line);
}

static void refuse_quotes(CsvReader *reader, const char *cause)
{
    error_raise(&reader->failure, ERROR_FAILED, "invalid_quotes", "{problem}", fact_text("problem", cause));
    error_hint(&reader->failure, QUOTE_HINT);
    locate(reader);
}

static void check_size(CsvReader *reader, size_t pending_bytes)
{
    size_t delimiters = reader->cells.size / sizeof(Slice);
    if (reader->failure != NULL || reader->text.size + delimiters + pending_bytes <= ROW_BYTES_MAX)
        return;
    error_raise(&reader->failure, ERROR_FAILED, "row_too_large",
                "the row is larger than {limit} bytes, or a quote is never closed",
                fact_number("limit", ROW_BYTES_MAX));
    error_hint(&reader->failure, QUOTE_HINT);
    locate(reader);
}

static void end_cell(void *data, size_t size, void *context)
{
    CsvReader *reader = context;
    check_size(reader, size);
    if (reader->failure != NULL)
        return;
    Slice cell = slice_of(data, size);
    buffer_append(&reader->text, cell);
    buffer_append(&reader->cells, slice_of(&cell, sizeof cell));
}

static int64_t count_line_breaks(Slice text)
{
    if (text.data == NULL || (!memchr(text.data, '\n', text.size) && !memchr(text.data, '\r', text.size)))
        return 0;
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
    return count;
}

static void visit_record(CsvReader *reader)
{
    Slice *cells = (Slice *)(void *)reader->cells.data;
    CsvRecord record = {cells, reader->cells.size / sizeof *cells, reader->line};
    const uint8_t *at = reader->text.data;
    for (size_t i = 0; i < record.count; at += cells[i++].size) {
        if (cells[i].data != NULL)
            cells[i].data = at;
    }
    reader->visit(reader->context, &record, &reader->failure);
}

/* Called for each CR and each LF outside quotes. */
static void end_record(int terminator, void *context)
{
    CsvReader *reader = context;
    if (reader->failure != NULL)
        return;
    if (line_trim(buffer_slice(&reader->text)).size > 0)
        visit_record(reader);
    if (!(reader->after_return && terminator == '\n' && reader->cells.size == 0))
        reader->line += 1 + count_line_breaks(buffer_slice(&reader->text));
    reader->after_return = terminator == '\r';
    reader->text.size = reader->cells.size = 0;
}

/* Only the strict mode notices a stray quote in a quoted cell, which would swallow the rows after it. It
 * also stops at the harmless one in 12" pipe, and is lifted for that byte. */
static size_t parse(CsvReader *reader, Slice bytes)
{
    size_t taken = csv_parse(&reader->parser, bytes.data, bytes.size, end_cell, end_record, reader);
    check_size(reader, reader->parser.entry_pos);
    if (taken == bytes.size || reader->failure != NULL)
        return taken;
    if (reader->parser.quoted) {
        refuse_quotes(reader, "a quoted cell goes on after its closing quote");
        return taken;
    }
    csv_set_opts(&reader->parser, PARSER_OPTIONS & ~CSV_STRICT);
    taken += csv_parse(&reader->parser, bytes.data + taken, 1, end_cell, end_record, reader);
    csv_set_opts(&reader->parser, PARSER_OPTIONS);
    return taken;
}

static int is_space(unsigned char byte)
{
    return byte == ' ';
}

static int is_never_space(G_GNUC_UNUSED unsigned char byte)
{
    return false;
}

bool csv_records_read(Input *input, CsvDialect dialect, int64_t line, CsvVisit visit, void *context,
                      Error **error)
{
    g_auto(CsvReader) reader = {.visit = visit, .context = context, .file = input_name(input), .line = line};
    buffer_reserve(&reader.text, 0);
    csv_init(&reader.parser, PARSER_OPTIONS);
    csv_set_delim(&reader.parser, (unsigned char)dialect.delimiter);
    csv_set_space_func(&reader.parser, dialect.padded ? is_space : is_never_space);
    csv_set_realloc_func(&reader.parser, g_realloc);
    csv_set_free_func(&reader.parser, g_free);
    csv_set_blk_size(&reader.parser, PARSER_BLOCK_BYTES);
    for (Slice bytes = {.size = 1}; bytes.size > 0 && reader.failure == NULL;) {
        if (input_peek(input, 1, &bytes, &reader.failure))
            input_skip(input, parse(&reader, bytes));
        else
            error_prefix(&reader.failure, "%s", reader.file);
    }
    if (reader.failure == NULL && csv_fini(&reader.parser, end_cell, end_record, &reader) != 0)
        refuse_quotes(&reader, "a quote is never closed");
    return reader.failure == NULL || error_pass(error, &reader.failure);
}
