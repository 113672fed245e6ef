/* What a field's name suggests, and names that Avro takes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* ASCII letters, digits and underscores, with a letter first. The caller frees it, as all results here. */
char *name_for_avro(const char *text);
/* That name, or with a number added, so that `taken` lacks it in any case. It is then added to `taken`. */
char *name_unique(const char *text, GHashTable *taken);
GHashTable *name_set_new(void);
/* "orders" for "shop.orders.v1" and for "orders-2024". */
char *name_of_subject(const char *text);
char *name_singular(const char *name);

/* Names are split at punctuation, digits and capitals. `words` are in lower case with blanks between, and
 * also match their plurals in -s. */
bool name_has(const char *name, const char *words);
bool name_has_only(const char *name, const char *words);

bool name_is_identifier(const char *name);
/* An identifier, or another number with which nobody calculates. */
bool name_is_code(const char *name);
bool name_is_instant(const char *name);
bool name_is_quantity(const char *name);
bool name_is_money(const char *name);
/* Of something that may have a fraction, even if no sample has one. */
bool name_is_measure(const char *name);
bool name_is_summable(const char *name);
/* Either of these two. */
bool name_is_figure(const char *name);
