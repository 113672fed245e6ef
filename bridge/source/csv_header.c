#include "source/csv_header.h"

#include "base/limits.h"
#include "source/lines.h"

#define DELIMITERS ",;\t|"
#define EXCEL_DELIMITER_LINE "sep="

static size_t span_until(Slice text, char one, char other)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != (uint8_t)one && text.data[size] != (uint8_t)other)
        size++;
    return size;
}

/* No field's name holds a quote or a delimiter, so plain splitting finds them all. */
static CsvHeader try_line(Slice line, char delimiter, const RowBuilder *builder)
{
    CsvHeader header = {.dialect.delimiter = delimiter, .quoted = true};
    size_t padded = 0;
    for (size_t at = 0; at < line.size;) {
        Slice cell = slice_of(line.data + at, line.size - at);
        cell.size = span_until(cell, delimiter, delimiter);
        Slice name = line_trim(cell);
        bool quoted = name.size >= 2 && name.data[0] == '"' && name.data[name.size - 1] == '"';
        if (row_builder_find(builder, quoted ? slice_of(name.data + 1, name.size - 2) : name) >= 0) {
            header.fields++;
            header.quoted &= quoted;
            padded += name.size < cell.size;
        }
        at += cell.size + 1;
    }
    header.dialect.padded = padded > 0 && padded + 1 >= header.fields; /* the first name may lack its blank */
    return header;
}

CsvHeader csv_header_find(Slice head, char delimiter, const RowBuilder *builder)
{
    CsvHeader best = {0};
    size_t at = 0, prefix_bytes = strlen(EXCEL_DELIMITER_LINE);
    for (int64_t number = 1; number <= CSV_TITLE_LINES_MAX + 1 && at < head.size; number++) {
        Slice line = slice_of(head.data + at, head.size - at);
        line.size = span_until(line, '\r', '\n');
        if (delimiter == 0 && number == 1 && line.size == prefix_bytes + 1 &&
            slice_has_prefix(line, EXCEL_DELIMITER_LINE))
            delimiter = (char)line.data[prefix_bytes];
        const char known[] = {delimiter, '\0'};
        for (const char *each = delimiter ? known : DELIMITERS; *each != '\0'; each++) {
            CsvHeader header = try_line(line, *each, builder);
            header.offset = at;
            header.line = number;
            if (header.fields > best.fields)
                best = header;
        }
        at += line.size + 1;
        at += at < head.size && head.data[at - 1] == '\r' && head.data[at] == '\n';
    }
    return best;
}
