/* Decodes packages for a diagnosis: counts what they hold, and notes the structures that they come in. */
#pragma once

#include <jansson.h>

#include "luw/package.h"
#include "model/datasource.h"

typedef struct Contents Contents;

/* Of one LUW so far. It starts as all zeroes. */
typedef struct {
    int64_t rows;
    int64_t documents;        /* as far as the rows' sources tell them apart */
    int64_t loaded_rows;      /* from a setup, which have no source */
    int64_t source_partition; /* of the last row */
    int64_t source_offset;
} LuwTotals;

Contents *contents_new(const Datasource *datasource);
void contents_free(Contents *contents);

/* Adds a package of the LUW `tid` to `totals`. The error says why its rows cannot be read; or, with the code
 * "readers_disagree", that they are counted, but Avro C reads them otherwise. */
bool contents_count(Contents *contents, const Package *package, Tid tid, LuwTotals *totals, Error **error);
/* Whether so many postings can have given the rows. */
bool contents_fit_documents(const Contents *contents, const LuwTotals *totals, int64_t documents);
/* An array with an object for each structure that was seen. */
json_t *contents_structures(const Contents *contents);
