/* Runs a plan over untrusted Avro: checks each value against its field, and finds where it ends. */
#pragma once

#include "codec/binary.h"
#include "codec/field.h"

/* `values` gets each field's encoding, union index and all. An error starts with the field's name. */
bool scan_values(const Field *fields, size_t count, Cursor *cursor, Slice *values, Error **error);

/* The same, but each value is in its shortest encoding, so that equal values have equal bytes. Those that a
 * writer padded are rewritten in `scratch`, whose content is replaced. */
bool scan_shortest(const Field *fields, size_t count, Cursor *cursor, Slice *values, Buffer *scratch,
                   Error **error);

/* One value that is in no union. */
bool scan_content(const ValueType *type, Cursor *cursor, Error **error);
/* Refuses bytes that are left over. */
bool scan_end(const Cursor *cursor, Error **error);
