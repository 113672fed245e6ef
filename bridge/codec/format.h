/* The formats in which rows leave the bridge. */
#pragma once

#include "codec/structure.h"

typedef enum {
    FORMAT_JSONL,
    FORMAT_CSV,
    FORMAT_AVRO,
    FORMAT_AVRO_CONFLUENT, /* for topics only */
} Format;

/* By Format, and ending with NULL. They are also the files' endings. */
extern const char *const format_names[];

typedef struct {
    Format format;
    bool spreadsheet; /* CSV in which no text can become a formula */
    const Structure *structure;
} RowFormat;

/* What a file has before its first row. */
void format_put_header(const RowFormat *format, Buffer *out);
/* A JSON object or a CSV record, with no line end, or Avro's binary encoding. `values` are as row_split
 * gives them. In CSV, null is an empty cell and the empty string is "", as PostgreSQL's COPY reads them. */
void format_put_row(const RowFormat *format, const Slice *values, Buffer *out);
