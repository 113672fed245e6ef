/* Builds a structure from some of another's fields, in any order, and from new ones. */
#pragma once

#include "codec/structure.h"

typedef struct Projection Projection;

/* The record's name is that of the source, followed by `suffix`. */
Projection *projection_new(const Structure *source, const char *suffix);
void projection_free(Projection *projection);

/* Each of the source's fields at most once. */
void projection_keep(Projection *projection, size_t field);
/* Takes the reference to `type`, which must not be a named one. The name must be unused. */
void projection_add(Projection *projection, const char *name, json_t *type);
/* After the last field, of which there must be one. */
Structure *projection_finish(const Projection *projection);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Projection, projection_free)
