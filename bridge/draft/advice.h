/* What the names of several columns suggest together. A doubtful key is a comment, for a user to switch on.
 */
#pragma once

#include "draft/sketch.h"

void advise_version(const Sketch *header, GString *settings);
/* Adds a row's value if it has only a quantity and a price, and suggests `negate_when`. `header` is the
 * sketch of the rows' document, or NULL. */
void advise_figures(Sketch *sketch, const Sketch *header);
