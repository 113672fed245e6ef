/* Converts the JSON objects of one datasource to images. */
#pragma once

#include "posting/change.h"
#include "posting/members.h"

typedef struct JsonImage JsonImage;

JsonImage *json_image_new(const Datasource *datasource, Strangers *strangers);
void json_image_free(JsonImage *image);
/* Takes the names of an earlier structure too: a renamed field's as the field, a dropped one's in silence. */
void json_image_admit(JsonImage *image, const Structure *earlier);

/* `values` then point into `scratch`, whose content is replaced. An error starts with the
 * field's name. */
bool json_image_read(JsonImage *image, const Token *object, Side side, Slice *values, Buffer *scratch,
                     Error **error);
