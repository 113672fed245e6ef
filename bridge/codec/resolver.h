/* Reads rows that were written under one structure as rows of another, by field name and exactly. */
#pragma once

#include "codec/binary.h"
#include "codec/structure.h"

typedef struct Resolver Resolver;

/* Gives rows of `to`, which it borrows. */
Resolver *resolver_new(const Structure *to);
void resolver_free(Resolver *resolver);

/* Says which schema the next rows have; quick while that stays the same. One that cannot be converted exactly
 * is ERROR_REFUSED, and the message names the field. */
bool resolver_use(Resolver *resolver, Slice schema, Error **error);
/* Whether those rows are of `to` itself. */
bool resolver_is_idle(const Resolver *resolver);
/* Checks the row at the cursor and moves past it. Gives its values as row_split would for `to`, valid until
 * the next call; NULL on an error. */
const Slice *resolver_read(Resolver *resolver, Cursor *cursor, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolver, resolver_free)
