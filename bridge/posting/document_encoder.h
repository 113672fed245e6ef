/* Writes whole documents in Avro, by the posting schema. */
#pragma once

#include "posting/posting.h"

typedef struct DocumentEncoder DocumentEncoder;

DocumentEncoder *document_encoder_new(const Application *application);
void document_encoder_free(DocumentEncoder *encoder);

/* `message` is in JSON, and `read` is what posting_read has made of it. `out` holds the framing, and gets the
 * rest. It fails unless the bridge would make the same of that. */
bool document_encode(DocumentEncoder *encoder, const Message *message, const Posting *read, Buffer *out,
                     Error **error);
