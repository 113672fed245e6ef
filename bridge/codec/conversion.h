/* The exact conversion of rows from one structure to another. Fields and symbols are matched by name. */
#pragma once

#include "codec/field.h"

#define NO_SOURCE (-1)

/* For each field of `to`: the index of the field of `from` with its name, else with one of its aliases, else
 * NO_SOURCE. No index occurs twice. The caller frees the result. */
int *conversion_sources(const Structure *from, const Structure *to);
/* Whether `to` can hold every value of `from` exactly. If not, the error is ERROR_REFUSED with the cause. */
bool conversion_check(const Field *from, const Field *to, Error **error);
/* For fields that pass that check. A value in its shortest encoding stays so. */
void conversion_put_value(const Field *from, const Field *to, Slice value, Buffer *out);
/* For such fields too: whether each value keeps its bytes. */
bool conversion_is_idle(const Field *from, const Field *to);
/* "long", "nullable decimal(9,2)". The caller frees it. */
char *conversion_type_text(const Field *field);

typedef struct Conversion Conversion;

/* Borrows both. The error is ERROR_REFUSED, and names the field. */
Conversion *conversion_new(const Structure *from, const Structure *to, Error **error);
void conversion_free(Conversion *conversion);
/* `values` are valid for `from`. `converted` then lie adjacent in `scratch`, whose content is replaced. */
void conversion_apply(const Conversion *conversion, const Slice *values, Slice *converted, Buffer *scratch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conversion, conversion_free)
