/* Recognizes a spreadsheet's row of totals or subtotals, which as a row would double the sums: it has a label
 * such as "Total", and its figures are the sums of the rows above it. */
#pragma once

#include "model/datasource.h"

/* `sums` has a zero for each field, and is borrowed. */
typedef struct {
    const Datasource *datasource;
    double *sums;
    int64_t rows;
} Totals;

/* Takes each row in turn, and fails for such a one. */
bool totals_take(Totals *totals, const Slice *values, Error **error);
