/* The images in the lanes' journals, read from outside while the lanes go on. */
#pragma once

#include "posting/posting.h"
#include "setup/setup.h"

/* Adds to `export` a cut, and a part for each datasource: the images as they were then or a little later. */
bool images_export(const SetupJob *job, const Versions *versions, Generation *export, Error **error);

typedef bool (*ImageVisitor)(void *context, int32_t lane, Slice name, const RowGroup *rows, Error **error);
/* Visits every image, a datasource at a time. It needs no catalog in `job`. */
bool images_visit(const SetupJob *job, const Versions *versions, ImageVisitor visit, void *context,
                  Error **error);
/* Visits some images of each lane. They may be outdated. */
bool images_sample(const SetupJob *job, const Versions *versions, ImageVisitor visit, void *context,
                   Error **error);
