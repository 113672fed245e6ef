/* Rows as a warehouse books them, both ways at once: overwriting by key, and adding up. */
#pragma once

#include "source.h"

typedef struct {
    RecordMode mode;
    int document;
    int slot;
    Row row; /* as delivered, so negated in BEFORE and REVERSE */
} Line;

typedef struct {
    Order orders[DOCUMENTS_MAX];
    int64_t sums[DOCUMENTS_MAX][SLOTS];
} Books;

#define ALL_REGIONS ((1U << REGIONS) - 1)

/* From a row's five fields. It is a violation if they make no sense. */
Line line_of(RecordMode mode, const int64_t *fields);
/* From a row of a request in JSON. */
Line line_of_json(Slice text);
bool line_retracts(const Line *line);

void books_enter(Books *books, const Line *line);
/* Takes out the rows that are in none of the regions, which has a bit for each. */
void books_keep_regions(Books *books, unsigned regions);
/* A difference is a violation, as far as the plan promises that there is none. */
void books_compare(const Books *books, const Books *truth, const char *whose);
