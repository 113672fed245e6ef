/* A layout describes stored rows: for each datasource in turn, its name and its `row_structure`. Rows name
 * their layout by its fingerprint, and their datasource by its index there, so they outlive a change. */
#pragma once

#include "journal/versions.h"
#include "posting/posting.h"

void layout_put(Buffer *out, const Application *application);
/* Appends one datasource. Alone, that is a layout too. */
void layout_put_datasource(Buffer *out, const Datasource *datasource);
/* The `row_structure`, or with `extract` the extract structure. NULL if the layout has no such datasource. */
Structure *layout_structure(Slice layout, uint32_t slot, bool extract, Slice *name);

/* Converts rows of extract structures from any layout to the application's. For one thread. */
typedef struct Layouts Layouts;
typedef bool (*LayoutSource)(void *context, uint64_t id, Buffer *layout, Error **error);

Layouts *layouts_new(const Application *application, LayoutSource source, void *context);
void layouts_free(Layouts *layouts);

#define NO_SLOT (-1)

/* Sets `slot` to the application's datasource, or to NO_SLOT if it has been removed. */
bool layouts_find(Layouts *layouts, uint64_t id, uint32_t written, int *slot, Error **error);
/* After layouts_find has found it. The bytes are then good until the next call. ERROR_REFUSED if the rows
 * cannot be converted exactly. */
bool layouts_convert(Layouts *layouts, RowGroup *group, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layouts, layouts_free)
