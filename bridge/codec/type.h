/* Compiles the types of one record's fields. */
#pragma once

#include "codec/field.h"
#include "codec/schema.h"

typedef struct {
    const char *record; /* its full name */
    GHashTable *named;  /* full name to ValueType: the enums and fixed types so far */
    GPtrArray *owned;   /* gets the memory that the types point to; they also point into the schema */
} TypeScope;

/* Sets the field's type and branches. */
bool type_compile(TypeScope *scope, const json_t *schema, Field *field, Error **error);
