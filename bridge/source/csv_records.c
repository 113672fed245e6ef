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
} Scan;

static void scan_release(Scan *scan)
{
    csv_free(&scan->parser);
    buffer_release(&scan->text);
    buffer_release(&scan->cells);
    error_free(scan->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_release)

static void locate(Scan *scan)
{
    error_prefix(&scan->failure, "%s:%" PRId64, scan->file, scan->line);
}

static void refuse_quotes(Scan *scan, const char *cause)
{
    error_set(&scan->failure, ERROR_FAILED, "%s", cause);
    error_hint(&scan->failure, QUOTE_HINT);
    locate(scan);
}

static void check_size(Scan *scan, size_t pending_bytes)
{
    size_t delimiters = scan->cells.size / sizeof(Slice);
    if (scan->failure != NULL || scan->text.size + delimiters + pending_bytes <= ROW_BYTES_MAX)
        return;
    error_set(&scan->failure, ERROR_FAILED,
              "the row is larger than %" PRId64 " bytes, or a quote is never closed", ROW_BYTES_MAX);
    error_hint(&scan->failure, QUOTE_HINT);
    locate(scan);
}

static void end_cell(void *data, size_t size, void *context)
{
    Scan *scan = context;
    check_size(scan, size);
    if (scan->failure != NULL)
        return;
    Slice cell = slice_of(data, size);
    buffer_append(&scan->text, cell);
    buffer_append(&scan->cells, slice_of(&cell, sizeof cell));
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

static void visit_record(Scan *scan)
{
    Slice *cells = (Slice *)(void *)scan->cells.data;
    CsvRecord record = {cells, scan->cells.size / sizeof *cells, scan->line};
    const uint8_t *at = scan->text.data;
    for (size_t i = 0; i < record.count; at += cells[i++].size) {
        if (cells[i].data != NULL)
            cells[i].data = at;
    }
    scan->visit(scan->context, &record, &scan->failure);
}

/* Called for each CR and each LF outside quotes. */
static void end_record(int terminator, void *context)
{
    Scan *scan = context;
    if (scan->failure != NULL)
        return;
    if (line_trim(buffer_slice(&scan->text)).size > 0)
        visit_record(scan);
    if (!(scan->after_return && terminator == '\n' && scan->cells.size == 0))
        scan->line += 1 + count_line_breaks(buffer_slice(&scan->text));
    scan->after_return = terminator == '\r';
    scan->text.size = scan->cells.size = 0;
}

/* Only the strict mode notices a stray quote in a quoted cell, which would swallow the rows after it. It
 * also stops at the harmless one in 12" pipe, and is lifted for that byte. */
static size_t parse(Scan *scan, Slice bytes)
{
    size_t taken = csv_parse(&scan->parser, bytes.data, bytes.size, end_cell, end_record, scan);
    check_size(scan, scan->parser.entry_pos);
    if (taken == bytes.size || scan->failure != NULL)
        return taken;
    if (scan->parser.quoted) {
        refuse_quotes(scan, "a quoted cell goes on after its closing quote");
        return taken;
    }
    csv_set_opts(&scan->parser, PARSER_OPTIONS & ~CSV_STRICT);
    taken += csv_parse(&scan->parser, bytes.data + taken, 1, end_cell, end_record, scan);
    csv_set_opts(&scan->parser, PARSER_OPTIONS);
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
    g_auto(Scan) scan = {.visit = visit, .context = context, .file = input_name(input), .line = line};
    buffer_reserve(&scan.text, 0);
    csv_init(&scan.parser, PARSER_OPTIONS);
    csv_set_delim(&scan.parser, (unsigned char)dialect.delimiter);
    csv_set_space_func(&scan.parser, dialect.padded ? is_space : is_never_space);
    csv_set_realloc_func(&scan.parser, g_realloc);
    csv_set_free_func(&scan.parser, g_free);
    csv_set_blk_size(&scan.parser, PARSER_BLOCK_BYTES);
    for (Slice bytes = {.size = 1}; bytes.size > 0 && scan.failure == NULL;) {
        if (input_peek(input, 1, &bytes, &scan.failure))
            input_skip(input, parse(&scan, bytes));
        else
            error_prefix(&scan.failure, "%s", scan.file);
    }
    if (scan.failure == NULL && csv_fini(&scan.parser, end_cell, end_record, &scan) != 0)
        refuse_quotes(&scan, "a quote is never closed");
    return scan.failure == NULL || error_pass(error, &scan.failure);
}
