/* Avro schemas as JSON trees: what structures, fingerprints and the posting schema share. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

/* Refuses text that is too long, has too many values or nests too deep. Errors are ERROR_USAGE. */
json_t *schema_load(Slice text, Error **error);
/* The same for one of several texts that share SCHEMA_VALUES_MAX. */
json_t *schema_load_part(Slice text, int64_t *values_left, Error **error);
/* Compact JSON. The caller frees it with g_free. */
char *schema_dump(const json_t *schema);

/* The text of a JSON string; NULL for anything else, and for a string that holds a NUL. */
const char *schema_string(const json_t *json);
const char *schema_member(const json_t *object, const char *name);
bool schema_primitive(const char *type);
/* Whether it is a legal name or symbol; with `dotted`, a legal full name. NULL is not. */
bool schema_name_valid(const char *name, bool dotted);

/* `enclosing` is the full name of the type in which the name or definition stands, or "". The caller frees
 * the result. That of a definition is NULL if it has no legal name. */
char *schema_reference_name(const char *name, const char *enclosing);
char *schema_definition_name(const json_t *definition, const char *enclosing);
