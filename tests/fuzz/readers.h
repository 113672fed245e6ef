/* Bytes in memory, given to the readers that expect a file or a registry. */
#pragma once

#include "posting/posting.h"
#include "source/row_file.h"

/* As a file of the site's datasource. Each row is checked. */
bool read_row_file(Slice content, const RowFileOptions *options, Error **error);
/* As a posting of site_application_by_letter. In `schema`, a byte 1 ends one that the next refers to. With no
 * schema, `value` is in the single-object encoding. */
bool read_avro_posting(uint8_t letter, Slice schema, Slice value, Posting *posting, Error **error);
