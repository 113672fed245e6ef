/* The text by which some fields of a row name it, or its document. */
#pragma once

#include "model/datasource.h"

/* `values` are those of the extract structure. One field gives its text; several are joined by slashes, with
 * a backslash before any slash or backslash of their own. Widening a field does not change the name. */
void row_name_put(const Datasource *datasource, const FieldList *fields, const Slice *values, Buffer *out);
