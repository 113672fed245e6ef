/* Makes rows of a document's values, by its datasources' mappings. */
#pragma once

#include "posting/change.h"
#include "posting/members.h"

/* What Debezium sends for a large value that has not changed. */
#define UNAVAILABLE_VALUE "__debezium_unavailable_value"

typedef struct Mapper Mapper;

/* `names` are those of the mappings that it will serve. It borrows all three. */
Mapper *mapper_new(const GPtrArray *names, const char *path, Strangers *strangers);
void mapper_free(Mapper *mapper);

/* The objects in which values are found from now on. A document starts with no row. `index` is from 1. */
bool mapper_enter_document(Mapper *mapper, const Token *object, Error **error);
bool mapper_enter_row(Mapper *mapper, const Token *object, int64_t index, Error **error);
void mapper_leave_row(Mapper *mapper);

/* NULL if it is not there. */
const Token *mapper_find(const Mapper *mapper, const Path *path);

/* Sets `token` as mapper_find would, but to a value that the field can take. `field` is NULL for a factor. */
typedef bool (*ValueFinder)(void *context, const Path *path, const Field *field, const Token **token,
                            Error **error);

typedef struct {
    const FieldList *only; /* if set, the other fields are left blank */
    /* If set, a field whose value is UNAVAILABLE_VALUE is left blank, and this gets its name and a NUL. */
    Buffer *unavailable;
    ValueFinder find; /* may be NULL */
    void *context;
    bool follows; /* `values` are still those of this datasource's last row, which was of the same array */
} MapperOptions;

/* Appends a row of the extract structure to `out`. `values` point into it until it next grows. An error
 * starts with the field's name. */
bool mapper_put_row(Mapper *mapper, const Datasource *datasource, MapperOptions options, Slice *values,
                    Buffer *out, Error **error);
