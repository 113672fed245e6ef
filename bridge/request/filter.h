/* Lets through the rows that are in any of some selections. A row that a change moves out of them leaves as
 * REVERSE, and one that it moves in arrives as NEW. */
#pragma once

#include "luw/row_sink.h"
#include "model/selection.h"

/* Takes and gives rows as a view takes them. It borrows all three. */
RowSink *filter_new(const Datasource *datasource, const GPtrArray *selections, RowSink *next);
