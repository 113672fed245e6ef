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
    const char *name;
    const Structure *structure;
    RowBuilder *builder;
    bool quotes_all; /* so "" is how this file writes an empty cell */
    int *fields;     /* of each column, or -1 */
    size_t columns;  /* up to the last that has a name */
    size_t width;    /* of the first row, with any empty cells after those */
} CsvFile;

static bool locate(const CsvFile *csv, const CsvRecord *record, Error **error)
{
    return error_prefix(error, "%s:%" PRId64, csv->name, record->line);
}

static bool check_columns(const CsvFile *csv, size_t field, GString *defaulted, Error **error)
{
    size_t count = 0;
    for (size_t i = 0; i < csv->columns; i++)
        count += csv->fields[i] == (int)field;
    const char *name = structure_field_name(csv->structure, field);
    if (count > 1)
        return error_raise(error, ERROR_FAILED, "column_repeated",
                           "the header has the column {column} more than once", fact_text("column", name));
    if (count == 1)
        return true;
    if (structure_fields(csv->structure)[field].default_value.data != NULL) {
        g_string_append_printf(defaulted, "%s%s", defaulted->len > 0 ? ", " : "", name);
        return true;
    }
    error_raise(error, ERROR_FAILED, "column_not_found",
                "the header has no column {column}, and the field has no default", fact_text("column", name));
    return error_hint(error, "add the column, or give the field a default in its schema");
}

static bool read_header(CsvFile *csv, const CsvRecord *record, Error **error)
{
    csv->fields = g_new0(int, record->count);
    for (size_t i = 0; i < record->count; i++) {
        csv->fields[i] = row_builder_find(csv->builder, record->cells[i]);
        if (csv->fields[i] < 0)
            row_builder_ignore(csv->builder, record->cells[i]);
        if (line_trim(record->cells[i]).size > 0)
            csv->columns = i + 1;
    }
    g_autoptr(GString) defaulted = g_string_new(NULL);
    for (size_t i = 0; i < structure_field_count(csv->structure); i++) {
        if (!check_columns(csv, i, defaulted, error))
            return locate(csv, record, error);
    }
    if (defaulted->len > 0)
        log_warning("%s: fields that have no column take their defaults in every row: %s", csv->name,
                    defaulted->str);
    return true;
}

/* As in files that were joined, or printed page by page. */
static bool repeats_header(const CsvFile *csv, const CsvRecord *record)
{
    for (size_t i = 0; i < csv->columns; i++) {
        if (csv->fields[i] >= 0 &&
            (i >= record->count || row_builder_find(csv->builder, record->cells[i]) != csv->fields[i]))
            return false;
    }
    return csv->columns > 1;
}

/* Rows may end with empty cells, but in one row alone they betray a delimiter that has shifted the rest. */
static bool check_width(CsvFile *csv, const CsvRecord *record, Error **error)
{
    if (csv->width == 0)
        csv->width = MAX(record->count, csv->columns);
    bool fits = record->count == csv->columns || record->count == csv->width;
    for (size_t i = csv->columns; i < record->count; i++)
        fits &= line_trim(record->cells[i]).size == 0;
    if (fits)
        return true;
    error_raise(error, ERROR_FAILED, "column_count_differs",
                "the header has {columns} columns, but the row has {found}",
                fact_number("columns", (int64_t)csv->columns), fact_number("found", (int64_t)record->count));
    error_hint(error, record->count > csv->columns
                          ? "a cell that holds the delimiter must be in quotes"
                          : "the file may be cut short, or have a footer that is no row");
    return locate(csv, record, error);
}

static bool read_record(void *context, const CsvRecord *record, Error **error)
{
    CsvFile *csv = context;
    if (csv->fields == NULL)
        return read_header(csv, record, error);
    if (repeats_header(csv, record))
        return true;
    if (!check_width(csv, record, error))
        return false;
    row_builder_begin(csv->builder, record->line);
    for (size_t i = 0; i < csv->columns; i++) {
        Slice cell = csv->quotes_all && record->cells[i].size == 0 ? (Slice){0} : record->cells[i];
        if (csv->fields[i] >= 0 && !row_builder_add_text(csv->builder, csv->fields[i], cell, error))
            return false;
    }
    return row_builder_put(csv->builder, error);
}

static bool parse_delimiter(const char *option, char *delimiter, Error **error)
{
    if (option == NULL)
        return true;
    if (strcmp(option, "tab") == 0 || strcmp(option, "\\t") == 0)
        option = "\t";
    if (strlen(option) != 1 || strchr("\"\r\n", option[0]) != NULL)
        return error_raise(error, ERROR_USAGE, "invalid_option",
                           "--delimiter takes one ASCII character, or the word tab");
    *delimiter = option[0];
    return true;
}

/* Any record at all is wrong in a file that has no header. */
static bool refuse_record(void *context, const CsvRecord *record, Error **error)
{
    const CsvFile *csv = context;
    Slice first = record->cells[0];
    if (text_valid(first) && (first.size == 0 || memchr(first.data, '\0', first.size) == NULL)) {
        error_raise(error, ERROR_FAILED, "header_missing",
                    "there is no header: no line names a field, such as {field}",
                    fact_text("field", structure_field_name(csv->structure, 0)));
        error_hint(error, "add a line of field names, or say what the file is with --format or --delimiter");
    } else {
        error_raise(error, ERROR_FAILED, "invalid_utf8", "the file is not text in UTF-8");
        error_hint(error, INPUT_ENCODING_HINT "; save a spreadsheet as CSV, and unpack an archive");
    }
    return locate(csv, record, error);
}

bool csv_rows_read(Input *input, const Structure *structure, const char *delimiter, RowBuilder *builder,
                   Error **error)
{
    CsvFile csv = {.name = input_name(input), .structure = structure, .builder = builder};
    char given = 0;
    Slice bytes;
    if (!parse_delimiter(delimiter, &given, error))
        return false;
    if (!input_peek(input, CSV_HEAD_BYTES_MAX, &bytes, error))
        return error_prefix(error, "%s", csv.name);
    Slice head = text_without_bom(bytes);
    CsvHeader header = csv_header_find(head, given, builder);
    input_skip(input, bytes.size - head.size + header.offset);
    if (header.fields == 0)
        return csv_records_read(input, (CsvDialect){.delimiter = ','}, 1, refuse_record, &csv, error);
    csv.quotes_all = header.quoted;
    row_builder_set_delimiter(builder, header.dialect.delimiter);
    bool done = csv_records_read(input, header.dialect, header.line, read_record, &csv, error);
    g_free(csv.fields);
    return done;
}
