/* Reads postings that are whole documents. */
#pragma once

#include "posting/members.h"
#include "posting/posting.h"

typedef struct DocumentInput DocumentInput;

DocumentInput *document_input_new(const Application *application, Encoding encoding, Strangers *strangers);
void document_input_free(DocumentInput *input);

/* As posting_read. */
bool document_input_read(DocumentInput *input, const Message *message, Posting *posting, Error **error);
/* What identifies the document in a key: the key itself, its value at `path`, which may be NULL, or its only
 * field. Any of these may stand in Kafka Connect's wrapper. */
const Token *document_key_identifier(const Token *key, const Path *path);
/* As posting_recognize. */
bool document_input_recognize(DocumentInput *input, const Message *message, State *state);
/* Judges nothing but the syntax, and the value that identifies the document in a file: the application's
 * `document`, or else that of the first datasource's first row. */
bool document_input_identify(DocumentInput *input, Slice json, Slice *document, Error **error);
