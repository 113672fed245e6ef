/* Floating-point numbers as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

#define REAL_CHARS_MAX 32

/* Writes the fewest digits that read back as the same finite value, as a float if `narrow`, and gives their
 * count. */
size_t real_write(char *text, double real, bool narrow);

/* The nearest double to a decimal numeral, NaN or Infinity. Too large a numeral gives an infinity. */
double real_read(const char *text, size_t size);

G_END_DECLS
