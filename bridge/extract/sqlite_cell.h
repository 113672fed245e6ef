/* SQLite's driver gives a REAL with 15 digits, ends a text at a NUL, and spells a blob in another column as
 * X'…'. So the query itself spells such numbers, and marks such texts. */
#pragma once

#include "codec/field.h"

/* Two noncharacters, which stand for a value that the driver would alter. */
#define SQLITE_CELL_UNREADABLE "\uFDD0\uFDEF"

/* What to select for a column that is not binary. The caller frees it. */
char *sqlite_cell_expression(const char *column, const Field *field);
