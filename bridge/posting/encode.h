/* What a producer of postings needs. `reader` must have been made for ENCODING_JSON, except to identify a
 * whole document that is in Avro. */
#pragma once

#include "posting/posting.h"

/* Checks only that `json` is one well-formed JSON object with a `document`, and gives that as the posting's
 * Kafka key. `document` borrows from the reader until its next call. */
bool posting_document(PostingReader *reader, Slice json, Slice *document, Error **error);

/* Appends a JSON posting to `out` by the posting schema, with no framing. Values must fit their fields; the
 * rules between rows are left to the bridge. After a failure `out` is as it was. */
bool posting_encode_avro(PostingReader *reader, Slice json, Buffer *out, Error **error);
