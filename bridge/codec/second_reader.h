/* Apache Avro's C library, as a second opinion on what deltaq writes. It trusts the lengths in its input, so
 * it gets only what has passed our own checks. Errors are ERROR_INCONSISTENT. */
#pragma once

#include "codec/container.h"
#include "codec/structure.h"

/* For a schema that deltaq has made. The error's code is "schema_unreadable". */
bool second_reader_check_schema(const char *schema, Error **error);

/* Reads the file, and compares each value with what `structure` reads there. All its rows must have passed
 * row_split. The error's code is "readers_disagree". */
bool second_reader_compare(const Structure *structure, const Container *container, Error **error);
