/* Finds the header of a CSV file below any titles, and sees from it how the file is written. */
#pragma once

#include "source/csv_records.h"
#include "source/row_builder.h"

typedef struct {
    size_t fields; /* how many it names; 0 if no line names any */
    size_t offset;
    int64_t line;
    CsvDialect dialect;
    bool quoted; /* even its names are in quotes */
} CsvHeader;

/* The header is the first of the lines that name the most fields. `delimiter` is 0 if it is not known. */
CsvHeader csv_header_find(Slice head, char delimiter, const RowBuilder *builder);
