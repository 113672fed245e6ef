/* Pairs a document's rows before and after a change by their keys. */
#pragma once

#include "posting/rows.h"

typedef struct Differ Differ;

Differ *differ_new(const Application *application);
void differ_free(Differ *differ);

/* Adds the changes between two states of one datasource's rows, in the order of `after`. Each is of the
 * extract structure, and has no key twice. If `stamp` has no document, each row names its own. */
bool differ_add(Differ *differ, uint32_t slot, Slice before, Slice after, RowStamp stamp, Rows *rows,
                Error **error);
