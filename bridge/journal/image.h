/* The last rows of a document, as its lane's journal keeps them. schemas/records/image.avsc explains the
 * fields. */
#pragma once

#include "journal/layout.h"

/* The slices borrow from the record's bytes. */
typedef struct {
    int64_t layout;
    Slice version;
    Slice groups; /* as image_put_group writes them */
} Image;

extern RecordType image_type;

void image_put_group(Buffer *groups, const RowGroup *group, int64_t epoch);
/* False at the end, which may be a broken cursor's. `epoch` may be NULL. */
bool image_next_group(Cursor *groups, RowGroup *group, int64_t *epoch);

/* For each of the application's datasources. The caller frees them. */
int64_t *image_epochs(const Application *application, const Versions *versions);
/* Appends the groups as they are under the application's layout, less those that are void. */
bool image_convert(const Image *image, Layouts *layouts, const int64_t *epochs, Buffer *groups,
                   Error **error);
