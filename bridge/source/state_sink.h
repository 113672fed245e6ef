/* Where the new states of a datasource's rows go, each row being a document that its key names. */
#pragma once

#include "model/datasource.h"

/* The first member of each kind of sink. */
typedef struct StateSink {
    /* `values` are those of the extract structure, or NULL for a deletion. */
    bool (*put)(struct StateSink *sink, Slice name, const Slice *values, Error **error);
} StateSink;

/* Replaces what `name` holds. Fails if no document can have that name. */
bool row_document(const Datasource *datasource, const Slice *values, Buffer *name, Error **error);
