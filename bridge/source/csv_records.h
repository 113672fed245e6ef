/* The records of a CSV file, by libcsv, each with the line on which it starts. */
#pragma once

#include "source/input.h"

typedef struct {
    char delimiter;
    bool padded; /* spaces round a cell are layout, not text */
} CsvDialect;

typedef struct {
    const Slice *cells; /* an empty cell is absent, unless it was quoted */
    size_t count;
    int64_t line;
} CsvRecord;

/* The record is borrowed for the call. False ends the reading. */
typedef bool (*CsvVisit)(void *context, const CsvRecord *record, Error **error);

/* Visits each record that has more than blanks, from here to the file's end. `line` is where the input
 * stands. Errors name the file and the line; those of `visit` pass unchanged. */
bool csv_records_read(Input *input, CsvDialect dialect, int64_t line, CsvVisit visit, void *context,
                      Error **error);
