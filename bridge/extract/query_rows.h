/* Selects a datasource's fields from a relation, and makes rows of what the database gives. */
#pragma once

#include "extract/relation.h"
#include "extract/sql.h"
#include "luw/row_sink.h"
#include "model/datasource.h"

typedef struct QueryRows QueryRows;

/* Each field needs a column, even one with a default: a column that was renamed must not wipe its values. */
QueryRows *query_rows_new(const Datasource *datasource, const Relation *relation, Error **error);
/* For a join with change pointers, which gives a key alone where its row is gone. */
bool query_rows_join(QueryRows *rows, const Relation *pointers, Error **error);
void query_rows_free(QueryRows *rows);

/* "SELECT ... FROM ", for the caller to go on. */
Sql query_rows_select(const QueryRows *rows);
/* Puts the rows of such a statement. The keys of those that are gone go to `gone`, as rows of which only the
 * key's values are set. */
bool query_rows_read(QueryRows *rows, const Sql *sql, RowSink *sink, RowSink *gone, Error **error);
/* Whether a pointer has found a row whose key the database takes as equal, but spells otherwise. */
bool query_rows_respelt(const QueryRows *rows);
/* All rows of the relation. */
bool query_rows_read_all(QueryRows *rows, RowSink *sink, Error **error);

/* Connects, and puts all rows of the query, without finishing the sink. */
bool query_rows_load(const DatabaseSettings *settings, const char *query, const Datasource *datasource,
                     RowSink *sink, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryRows, query_rows_free)
