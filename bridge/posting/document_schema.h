/* The Avro schema that a producer of whole documents can use without listing it under `schemas`: a record
 * with every value that the mappings look for. */
#pragma once

#include <jansson.h>

#include "codec/field.h"
#include "model/application.h"

/* Why the schema has one of its fields. */
typedef struct {
    const Path *path;
    const Field *field; /* NULL for rows, and for an operand, which is a union of OperandBranch */
    bool round;
    bool gives_rows;
} Purpose;

typedef enum {
    OPERAND_NULL,
    OPERAND_BOOLEAN,
    OPERAND_LONG,
    OPERAND_DOUBLE,
    OPERAND_STRING,
} OperandBranch;

typedef struct {
    json_t *record;
    GHashTable *purposes; /* by a field's JSON; one that only leads to others has none */
} DocumentSchema;

DocumentSchema document_schema_of(const Application *application);
void document_schema_clear(DocumentSchema *schema);

/* How the schema has a datasource's field. Named types would clash between datasources, so each gives way to
 * one that holds the same values. */
Field document_schema_field(const Field *field);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DocumentSchema, document_schema_clear)
