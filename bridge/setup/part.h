/* A part: rows in a datasource's setup topic. Its packages carry its id where an LUW's carry their number.
 * They are written outside any transaction and may lie between others: a part counts once the catalog names
 * it. */
#pragma once

#include "codec/wire.h"
#include "journal/bridge.h"
#include "luw/row_sink.h"

#define CODE_SETUP_LOST "setup_lost"

typedef struct {
    char *datasource;
    int64_t id;
    int64_t structure; /* the fingerprint of its schema's text */
    int64_t start;
    int64_t end;
    int64_t rows;
} Part;

extern const WireItem part_item;

Part *part_new(const Datasource *datasource);
Part *part_copy(const Part *part);
void part_free(Part *part);
/* In a list of parts: the first of this datasource, or NULL. */
const Part *parts_find(const GPtrArray *parts, const char *datasource);
bool part_has_structure(const Part *part, const Datasource *datasource);

/* Takes rows of the datasource's `row_structure`. Finishing it completes `part`. */
RowSink *part_sink_new(const Bridge *bridge, const Datasource *datasource, Part *part, Error **error);
/* The added fields of a row that has no posting. `document` may be absent. */
void part_put_stamp(Buffer *out, Slice document);
/* Whether its topic still has it. If not, the error is ERROR_INCONSISTENT, with the code CODE_SETUP_LOST. */
bool part_check(const Bridge *bridge, const Part *part, Error **error);
/* Puts its rows, in the datasource's present `row_structure`, and does not finish the sink. */
bool part_read(const Bridge *bridge, const Datasource *datasource, const Part *part, RowSink *sink,
               Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Part, part_free)
