/* Where rows go: a view, a file or a topic. Whoever makes a sink says which structure its rows have. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The first member of each kind of sink. */
typedef struct RowSink {
    /* `values` are as row_split gives them, and are borrowed for the call. */
    bool (*put)(struct RowSink *sink, const Slice *values, Error **error);
    /* After the last row. A sink that feeds another finishes that too, but does not own it. */
    bool (*finish)(struct RowSink *sink, Error **error);
    void (*free)(struct RowSink *sink);
    int64_t rows; /* put so far */
    /* NULL unless the sink can do with a row that is not taken apart. `added` are further values after it. */
    bool (*put_whole)(struct RowSink *sink, Slice row, Slice added, Error **error);
    int64_t place; /* of the row that is put, if it comes from a file: its line, or in Avro its number */
} RowSink;

static inline bool row_sink_put(RowSink *sink, const Slice *values, Error **error)
{
    sink->rows++;
    return sink->put(sink, values, error);
}

static inline bool row_sink_put_whole(RowSink *sink, Slice row, Slice added, Error **error)
{
    sink->rows++;
    return sink->put_whole(sink, row, added, error);
}

static inline bool row_sink_finish(RowSink *sink, Error **error)
{
    return sink->finish(sink, error);
}

static inline void row_sink_free(RowSink *sink)
{
    if (sink != NULL)
        sink->free(sink);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowSink, row_sink_free)
