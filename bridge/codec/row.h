/* Encoded rows: taking one apart, and writing its values as text. */
#pragma once

#include "codec/binary.h"
#include "codec/field.h"

/* Checks the row at the cursor and moves past it. `values` gets each field's encoding, union index and all.
 */
bool row_split(const Structure *structure, Cursor *cursor, Slice *values, Error **error);

/* The functions below take values that row_split gave. Decimals are exact text and times are ISO 8601. */
bool row_value_null(const Structure *structure, size_t field, Slice value);
/* With no quotes or escapes; nothing for null. */
void row_value_put_text(const Structure *structure, size_t field, Slice value, Buffer *out);
void row_value_put_json(const Structure *structure, size_t field, Slice value, Buffer *out);
/* `"name":value,...` without the braces, so that a caller can add members. */
void row_put_json_members(const Structure *structure, const Slice *values, Buffer *out);

/* The text of a valid value that is not null, and whether JSON quotes it. The cursor spans just its content.
 */
void row_put_content(const ValueType *type, Cursor *cursor, Buffer *out);
bool row_content_quoted(const ValueType *type, Cursor cursor);
