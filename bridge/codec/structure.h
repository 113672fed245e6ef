/* A flat Avro record, compiled: an extract structure, or the schema of a package's rows. Immutable. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct Structure Structure;

/* Errors are ERROR_USAGE and name the field. */
Structure *structure_parse(Slice json, Error **error);
/* The same for a schema that no package will carry, so of any size. It must not be changed afterwards. */
Structure *structure_compile(json_t *schema, Error **error);
void structure_free(Structure *structure);

/* Compact JSON that keeps logical types, defaults and aliases. */
const char *structure_text(const Structure *structure);
size_t structure_field_count(const Structure *structure);
const char *structure_field_name(const Structure *structure, size_t field);
/* The field's index, or -1. */
int structure_find(const Structure *structure, const char *name);
/* Whether it is an int, long, float, double or decimal, nullable or not. */
bool structure_field_summable(const Structure *structure, size_t field);
bool structure_field_decimal(const Structure *structure, size_t field);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Structure, structure_free)
