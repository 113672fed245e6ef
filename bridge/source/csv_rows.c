/* Rows from the records of a CSV file. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "codec/field.h"
#include "codec/text.h"
#include "source/csv_header.h"
#include "source/lines.h"
#include "source/row_formats.h"

typedef struct {
    const char *file;
    const Structure *structure;
    RowBuilder *builder;
    bool quotes_all; /* so "" is how this file writes an empty cell */
    int *fields;     /* of each column, or -1 */
    size_t columns;  /* up to the last that has a name */
    size_t width;    /* of the first row, with any empty cells after those */
} Table;

static bool locate(const Table *table, const CsvRecord *record, Error **error)
{
    return error_prefix(error, "%s:%" PRId64, table->file, record->line);
}

static bool check_columns(const Table *table, size_t field, GString *defaulted, Error **error)
{
    size_t count = 0;
    for (size_t i = 0; i < table->columns; i++)
        count += table->fields[i] == (int)field;
    const char *name = structure_field_name(table->structure, field);
    if (count > 1)
        return error_set(error, ERROR_FAILED, "the header has the column %s more than once", name);
    if (count == 1)
        return true;
    if (structure_fields(table->structure)[field].default_value.data != NULL) {
        g_string_append_printf(defaulted, "%s%s", defaulted->len > 0 ? ", " : "", name);
        return true;
    }
    error_set(error, ERROR_FAILED, "the header has no column %s, and the field has no default", name);
    return error_hint(error, "add the column, or give the field a default in its schema");
}

static bool read_header(Table *table, const CsvRecord *record, Error **error)
{
    table->fields = g_new0(int, record->count);
    for (size_t i = 0; i < record->count; i++) {
        table->fields[i] = row_builder_find(table->builder, record->cells[i]);
        if (table->fields[i] < 0)
            row_builder_ignore(table->builder, record->cells[i]);
        if (line_trim(record->cells[i]).size > 0)
            table->columns = i + 1;
    }
    g_autoptr(GString) defaulted = g_string_new(NULL);
    for (size_t i = 0; i < structure_field_count(table->structure); i++) {
        if (!check_columns(table, i, defaulted, error))
            return locate(table, record, error);
    }
    if (defaulted->len > 0)
        log_warning("%s: fields that have no column take their defaults in every row: %s", table->file,
                    defaulted->str);
    return true;
}

/* As in files that were joined, or printed page by page. */
static bool repeats_header(const Table *table, const CsvRecord *record)
{
    for (size_t i = 0; i < table->columns; i++) {
        if (table->fields[i] >= 0 &&
            (i >= record->count || row_builder_find(table->builder, record->cells[i]) != table->fields[i]))
            return false;
    }
    return table->columns > 1;
}

/* Rows may end with empty cells, but in one row alone they betray a delimiter that has shifted the rest. */
static bool check_width(Table *table, const CsvRecord *record, Error **error)
{
    if (table->width == 0)
        table->width = MAX(record->count, table->columns);
    bool fits = record->count == table->columns || record->count == table->width;
    for (size_t i = table->columns; i < record->count; i++)
        fits &= line_trim(record->cells[i]).size == 0;
    if (fits)
        return true;
    error_set(error, ERROR_FAILED, "the header has %zu columns, but the row has %zu", table->columns,
              record->count);
    error_hint(error, record->count > table->columns
                          ? "a cell that holds the delimiter must be in quotes"
                          : "the file may be cut short, or have a footer that is no row");
    return locate(table, record, error);
}

static bool read_record(void *context, const CsvRecord *record, Error **error)
{
    Table *table = context;
    if (table->fields == NULL)
        return read_header(table, record, error);
    if (repeats_header(table, record))
        return true;
    if (!check_width(table, record, error))
        return false;
    row_builder_begin(table->builder, record->line);
    for (size_t i = 0; i < table->columns; i++) {
        Slice cell = table->quotes_all && record->cells[i].size == 0 ? (Slice){0} : record->cells[i];
        if (table->fields[i] >= 0 && !row_builder_add_text(table->builder, table->fields[i], cell, error))
            return false;
    }
    return row_builder_put(table->builder, error);
}

static bool parse_delimiter(const char *option, char *delimiter, Error **error)
{
    if (option == NULL)
        return true;
    if (strcmp(option, "tab") == 0 || strcmp(option, "\\t") == 0)
        option = "\t";
    if (strlen(option) != 1 || strchr("\"\r\n", option[0]) != NULL)
        return error_set(error, ERROR_USAGE, "--delimiter takes one ASCII character, or the word tab");
    *delimiter = option[0];
    return true;
}

/* Any record at all is wrong in a file that has no header. */
static bool refuse_record(void *context, const CsvRecord *record, Error **error)
{
    const Table *table = context;
    Slice first = record->cells[0];
    if (text_valid(first) && (first.size == 0 || memchr(first.data, '\0', first.size) == NULL)) {
        error_set(error, ERROR_FAILED, "there is no header: no line names a field, such as %s",
                  structure_field_name(table->structure, 0));
        error_hint(error, "add a line of field names, or say what the file is with --format or --delimiter");
    } else {
        error_set(error, ERROR_FAILED, "the file is not text in UTF-8");
        error_hint(error, INPUT_ENCODING_HINT "; save a spreadsheet as CSV, and unpack an archive");
    }
    return locate(table, record, error);
}

bool csv_rows_read(Input *input, const Structure *structure, const char *delimiter, RowBuilder *builder,
                   Error **error)
{
    Table table = {.file = input_name(input), .structure = structure, .builder = builder};
    char given = 0;
    Slice bytes;
    if (!parse_delimiter(delimiter, &given, error))
        return false;
    if (!input_peek(input, CSV_HEAD_BYTES_MAX, &bytes, error))
        return error_prefix(error, "%s", table.file);
    Slice head = text_without_bom(bytes);
    CsvHeader header = csv_header_find(head, given, builder);
    input_skip(input, bytes.size - head.size + header.offset);
    if (header.fields == 0)
        return csv_records_read(input, (CsvDialect){.delimiter = ','}, 1, refuse_record, &table, error);
    table.quotes_all = header.quoted;
    row_builder_set_delimiter(builder, header.dialect.delimiter);
    bool done = csv_records_read(input, header.dialect, header.line, read_record, &table, error);
    g_free(table.fields);
    return done;
}
