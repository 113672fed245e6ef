/* What a request makes of a datasource's rows: all images, each key's last state, or net sums. */
#pragma once

#include "luw/row_sink.h"
#include "model/datasource.h"

/* A view takes rows of the datasource's `row_structure`, followed by these. */
typedef enum {
    ROW_REQUEST, /* _request: string */
    ROW_LANE,    /* _lane: int */
    ROW_LUW,     /* _luw: long */
    ROW_NUMBER,  /* _row: long, from 1 within the LUW */
    ROW_REQUEST_FIELDS,
} RequestField;

typedef enum {
    VIEW_IMAGES,
    VIEW_LATEST,
    VIEW_NET,
} ViewKind;

/* By ViewKind, and ending with NULL. */
extern const char *const view_names[];

typedef struct {
    ViewKind kind;
    const char *by; /* for VIEW_NET: field names with commas between; NULL for all but the key figures */
} ViewOptions;

/* The rows that a view gives. */
typedef struct {
    ViewKind view;
    Structure *structure;
    FieldList key;
    Structure *key_structure; /* a record of just those fields */
    size_t mode;              /* the index of `_mode` */
} Shape;

/* Options that do not suit the datasource are ERROR_USAGE. */
Shape *shape_new(const Datasource *datasource, const ViewOptions *options, Error **error);
void shape_free(Shape *shape);

/* Gives rows of that shape to `next`. Beyond `memory_bytes` it works on disk. It borrows all three. */
RowSink *view_new(const Datasource *datasource, const Shape *shape, RowSink *next, int64_t memory_bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shape, shape_free)
