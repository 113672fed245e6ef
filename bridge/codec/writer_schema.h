/* Any Avro schema that a producer may write with, compiled. Immutable. */
#pragma once

#include "codec/field.h"

typedef enum {
    PLAN_SCALAR,
    PLAN_DECIMAL, /* of any precision; `type` is the bytes or fixed, with the scale */
    PLAN_RECORD,
    PLAN_UNION,
    PLAN_ARRAY,
    PLAN_MAP,
} PlanKind;

/* How to read one type. A recursive type's plan is among its own descendants. */
typedef struct Plan {
    PlanKind kind;
    ValueType type;            /* of a scalar or decimal */
    size_t count;              /* of the parts */
    const struct Plan **parts; /* fields or branches; or one, for the items or values */
    Slice *names;              /* of the fields, each followed by a NUL */
    json_t *json;
    int height; /* levels of types within `json`; 0 while it is being compiled */
} Plan;

typedef struct WriterSchema WriterSchema;

/* `texts` ends with NULL. The last is the schema, and each may name the types of those before it. Errors are
 * ERROR_USAGE. */
WriterSchema *writer_schema_new(const char *const *texts, Error **error);
void writer_schema_free(WriterSchema *schema);

/* In its JSON every name is a full one, and a named type stands in full wherever it is used, unless it is
 * used within itself or nests deeper than NESTING_MAX. */
const Plan *writer_schema_plan(const WriterSchema *schema);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WriterSchema, writer_schema_free)
