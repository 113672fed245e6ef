/* Which rows of a datasource an init or a full load is for. Conditions on one field are alternatives; those
 * on different fields must all hold. With no conditions it is all rows. */
#pragma once

#include "model/datasource.h"

typedef struct Selection Selection;

/* Each of `conditions`, a list of strings, is FIELD=VALUE or FIELD=LOW..HIGH. Errors are ERROR_USAGE. */
Selection *selection_parse(const Datasource *datasource, const GPtrArray *conditions, Error **error);
void selection_free(Selection *selection);

bool selection_is_all(const Selection *selection);
/* `values` start with the extract structure's. `negated` says that the key figures are, as in a BEFORE row.
 */
bool selection_matches(const Selection *selection, const Slice *values, bool negated);
/* Whether any row could be in both. */
bool selection_overlaps(const Selection *a, const Selection *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)
